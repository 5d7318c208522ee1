// warpline-server: queues runs, and stores and analyses their reports.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <thread>

#include "common/channel.h"
#include "common/config.h"
#include "common/json.h"
#include "common/log.h"
#include "common/process.h"
#include "common/shutdown.h"
#include "server/server.h"

namespace warpline::server {
namespace {

constexpr int kAttendPeriodMs = 200;

constexpr std::chrono::seconds kPrivateShutdown{2};

struct Flags {
  ServerOptions options;
  std::string listen = "127.0.0.1";
  std::string url;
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
  } else if (options.data_directory.empty()) {
    options.data_directory = WarplineHome() + "/data";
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

  const Status status = Serve(flags);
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
