// warpline-server: queues runs, and stores and analyses their reports.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <thread>

#include "common/channel.h"
#include "common/config.h"
#include "common/json.h"
#include "common/log.h"
#include "common/process.h"
#include "common/shutdown.h"
#include "server/server.h"
#include "server/store/backup.h"

namespace warpline::server {
namespace {

constexpr int kAttendPeriodMs = 200;

constexpr std::chrono::seconds kPrivateShutdown{2};

struct Flags {
  ServerOptions options;
  std::string listen = "127.0.0.1";
  std::string url;
  // These two count only if their flags are given.
  uint64_t max_pending = 0;
  uint64_t min_free = 0;
  std::string backup;
  bool scratch = false;
  int ready_fd = -1;
  int lifeline_fd = -1;
};

// Each agent and each browser holds a connection.
void RaiseFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Status Announce(const Server& server, const Flags& flags) {
  const v1::LocalAccess& access = server.access();
  if (flags.ready_fd >= 0) {
    const UniqueFd ready(flags.ready_fd);
    return WriteAll(ready.get(), MessageToJson(access));
  }
  Log(LogLevel::kInfo, "serving {} from {}", access.public_url(), flags.options.data_directory);
  Log(LogLevel::kInfo, "sign in with: warpline login {} --token-file {}/admin.token",
      access.public_url(), flags.options.data_directory);
  return {};
}

Status Serve(Flags flags) {
  const ShutdownSignals signals;
  SilenceLibraryLogs();
  RaiseFileLimit();

  ServerOptions& options = flags.options;
  ASSIGN_OR_RETURN(options.listen, Endpoint::Parse(flags.listen));
  if (!flags.url.empty()) {
    ASSIGN_OR_RETURN(options.public_endpoint, Endpoint::Parse(flags.url));
  }
  std::optional<TemporaryDirectory> scratch;
  if (flags.scratch) {
    ASSIGN_OR_RETURN(scratch, TemporaryDirectory::Create());
    options.data_directory = scratch->path();
  }

  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  RETURN_IF_ERROR(Announce(*server, flags));
  std::string last_failure;
  while (signals.Wait({flags.lifeline_fd}, kAttendPeriodMs) == ShutdownSignals::kTimedOut) {
    const Status status = server->Attend();
    if (!status.ok() && status.message() != last_failure) {
      WriteLog(LogLevel::kError, status.message());
    }
    last_failure = status.message();
  }
  // Shutting down waits for running calls, and nobody is left to want a long analysis.
  if (flags.lifeline_fd >= 0) {
    std::thread([data = flags.scratch ? options.data_directory : ""] {
      std::this_thread::sleep_for(kPrivateShutdown);
      if (!data.empty()) RemoveTree(data);
      _exit(0);
    }).detach();
  }
  return {};
}

void AddNetworkFlags(CLI::App* app, Flags* flags) {
  app->option_defaults()->group("Network");
  app->add_option("--listen", flags->listen,
                  "HOST[:PORT] for gRPC and HTTP; 0.0.0.0 admits other machines, over TLS "
                  "(default: 127.0.0.1:7460)");
  app->add_option("--url", flags->url, "The address that other machines use, if it differs");
}

void AddAccessFlags(CLI::App* app, Flags* /*flags*/) { app->option_defaults()->group("Access"); }

void AddStorageFlags(CLI::App* app, Flags* flags) {
  app->option_defaults()->group("Storage");
  app->add_option("--data", flags->options.data_directory,
                  "Where reports and the catalog are kept (default: WARPLINE_HOME/data)");
  RetentionPolicy& retention = flags->options.retention;
  AddTimeOption(app, "--retain", &retention.max_age_ns,
                "Delete reports and runs that are older, unless pinned (default: keep all)");
  AddSizeOption(app, "--retain-size", &retention.max_bytes,
                "Delete the oldest until reports, indexes and output fit (default: keep all)");
  StorageLimits& limits = flags->options.storage;
  AddSizeOption(app, "--max-upload", &limits.max_upload,
                "The largest file from a user or an agent (default: 16GiB)");
  AddSizeOption(app, "--max-unpacked", &limits.max_unpacked,
                "The largest file once unpacked, and report in memory (default: 32GiB)");
  AddSizeOption(app, "--max-pending", &flags->max_pending,
                "All unfinished uploads together (default: 4 times --max-upload)");
  AddSizeOption(app, "--min-free", &flags->min_free,
                "Refuse uploads that would leave less of the disk (default: 5%, up to 256MiB)");

  const auto add_command = [&](const char* name, const char* argument, const char* help) {
    CLI::App* command = app->add_subcommand(name, help)->fallthrough();
    command->add_option(argument, flags->backup, "The backup's directory")->required();
  };
  add_command("backup", "DEST", "Back --data up into DEST, while its server runs or not");
  add_command("verify", "SOURCE", "Check every file of the backup in SOURCE");
  add_command("restore", "SOURCE", "Make an empty --data what it was at the backup in SOURCE");
  app->require_subcommand(0, 1);
}

void SettleStorageFlags(const CLI::App& app, Flags* flags) {
  ServerOptions& options = flags->options;
  if (options.data_directory.empty()) options.data_directory = WarplineHome() + "/data";
  if (app.count("--max-pending") > 0) options.storage.max_pending = flags->max_pending;
  // A local command may use the last of its user's disk.
  if (app.count("--min-free") > 0 || options.is_private) options.storage.min_free = flags->min_free;
}

Status RunBackupCommand(const std::string& command, const Flags& flags) {
  const std::string& data = flags.options.data_directory;
  ASSIGN_OR_RETURN(const std::string done, command == "backup"    ? BackUp(data, flags.backup)
                                           : command == "restore" ? Restore(flags.backup, data)
                                                                  : VerifyBackup(flags.backup));
  std::cout << done << '\n';
  return {};
}

// For the CLI, which starts servers of its own.
void AddHiddenFlags(CLI::App* app, Flags* flags) {
  app->option_defaults()->group("");
  app->add_flag("--private", flags->options.is_private);
  app->add_flag("--scratch", flags->scratch);
  app->add_flag("--any-port-if-taken", flags->options.any_port_if_taken);
  app->add_option("--ready-fd", flags->ready_fd);
  app->add_option("--lifeline-fd", flags->lifeline_fd);
}

int Main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Queues runs, and stores and analyses their reports.", "warpline-server");
  AddNetworkFlags(&app, &flags);
  AddAccessFlags(&app, &flags);
  AddStorageFlags(&app, &flags);
  AddHiddenFlags(&app, &flags);
  if (const std::optional<int> exit_code = Configure(&app, argc, argv)) return *exit_code;

  SettleStorageFlags(app, &flags);
  const std::vector<CLI::App*> commands = app.get_subcommands();
  const Status status =
      commands.empty() ? Serve(flags) : RunBackupCommand(commands.front()->get_name(), flags);
  if (status.ok()) return 0;
  // The CLI prints the reason as its own.
  if (flags.ready_fd < 0 || !WriteAll(flags.ready_fd, status.message()).ok()) {
    LogLastWords("warpline-server", status.message());
  }
  return status.code() == Code::kInvalidArgument ? 2 : 1;
}

}  // namespace
}  // namespace warpline::server

int main(int argc, char** argv) { return warpline::server::Main(argc, argv); }
