// warpline-agent: runs and records programs on a GPU host for a Warpline server.

#include <sys/prctl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstring>

#include "agent/host/inspect.h"
#include "agent/link/link.h"
#include "common/config.h"
#include "common/json.h"
#include "common/log.h"
#include "common/process.h"
#include "common/shutdown.h"
#include "common/token.h"

namespace warpline::agent {
namespace {

// How long a stopping agent keeps trying to hand over its last reports.
constexpr std::chrono::seconds kLastUploadWait{20};

struct Flags {
  std::string server;
  std::string token_file;
  std::string spool;
  std::string cupti;
  LinkOptions link;
  PolicyOptions policy;
  InspectOptions inspect;
  std::vector<int> lifelines;
  std::vector<int> held_fds;
};

Result<std::string> FindCollector() {
  std::string path = DirectoryOf(ExecutablePath()) + "/libwarpline_collector.so";
  if (!Exists(path)) return Error(Code::kNotFound, "the collector is missing: {}", path);
  return path;
}

Status ResolveLink(Flags* flags) {
  // There is no flag for the token itself, because every user can read a command line.
  flags->link.token = Trim(GetVariable("WARPLINE_TOKEN"));
  if (!flags->token_file.empty()) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(flags->token_file));
    flags->link.token = Trim(text);
  }
  if (flags->server.empty() || flags->link.token.empty()) {
    return {Code::kInvalidArgument,
            "give --server and WARPLINE_TOKEN; `warpline hosts add NAME` prints the whole command"};
  }
  ASSIGN_OR_RETURN(flags->link.server, Endpoint::Parse(flags->server));
  return {};
}

// Programs often run as the agent's own user, and must not get its token through /proc.
void HideToken() {
  if (char* token = std::getenv("WARPLINE_TOKEN")) explicit_bzero(token, std::strlen(token));
  prctl(PR_SET_DUMPABLE, 0);
}

Status ServeFrom(const Spool& spool, const Flags& flags, const ShutdownSignals& signals) {
  ASSIGN_OR_RETURN(const Policy policy, Policy::Create(flags.policy));
  ASSIGN_OR_RETURN(const std::string collector, FindCollector());
  HostInspector inspector(&policy, flags.cupti);
  RETURN_IF_ERROR(inspector.Quick().status());
  Notifier changed;
  const RunSetting setting = {&policy, &inspector, collector, &changed};
  RunTable runs(setting, &spool);
  Link link(flags.link, setting, &spool, &runs);

  ASSIGN_OR_RETURN(Pipe link_alive, Pipe::Create());
  Status status;
  std::thread thread([&] {
    status = link.Run();
    link_alive.write.Close();
  });
  std::vector<int> lifelines = flags.lifelines;
  lifelines.push_back(link_alive.read.get());
  signals.Wait(lifelines);

  runs.EndAll();
  changed.WaitUntil(kLastUploadWait, [&] { return !link.connected() || runs.Pending().empty(); });
  link.Stop();
  thread.join();
  return status;
}

Status Serve(Flags flags) {
  const ShutdownSignals signals;
  SilenceLibraryLogs();
  for (const int fd : flags.lifelines) fcntl(fd, F_SETFD, FD_CLOEXEC);
  for (const int fd : flags.held_fds) fcntl(fd, F_SETFD, FD_CLOEXEC);
  RETURN_IF_ERROR(ResolveLink(&flags));
  HideToken();

  std::optional<TemporaryDirectory> temporary;
  if (flags.policy.local_caller) {
    ASSIGN_OR_RETURN(temporary, TemporaryDirectory::Create());
    flags.spool = temporary->path();
  } else if (flags.spool.empty()) {
    // By token, since hosts often share a home directory.
    flags.spool = Format("{}/spool/{}", WarplineHome(), Sha256Hex(flags.link.token).substr(0, 12));
  }
  ASSIGN_OR_RETURN(const Spool spool, Spool::Open(flags.spool));
  Status status = ServeFrom(spool, flags, signals);
  if (temporary && spool.HoldsData()) {
    Log(LogLevel::kError, "a report could not be stored; it is kept under {}", temporary->Keep());
  }
  return status;
}

Status PrintChecks(Flags flags) {
  flags.inspect.cupti_path = flags.cupti;
  ASSIGN_OR_RETURN(const v1::HostInfo info, InspectHost(flags.inspect));
  return WriteAll(STDOUT_FILENO, MessageToJson(info) + "\n");
}

int Main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Runs and records programs on this host for a Warpline server.", "warpline-agent");
  app.add_option("--server", flags.server, "The server's URL")->envname("WARPLINE_SERVER");
  app.add_option("--token-file", flags.token_file,
                 "A file that holds this host's token (default: WARPLINE_TOKEN holds it)");
  app.add_option("--name", flags.link.host, "Fail unless the token was made for this host name");
  app.add_option(
      "--allow", flags.policy.allowed_programs,
      "Programs that callers may run: absolute paths or patterns, or '*' (default: none)");
  app.add_option("--allow-env", flags.policy.allowed_variables,
                 "Variables that callers may set, unless --allow is '*'");
  app.add_option("--run-as", flags.policy.run_as,
                 "The user that programs run as (default: the agent's, unless that is root)");
  app.add_option("--work-dir", flags.policy.work_directory,
                 "Where programs run if the caller's directory is not here (default: this one)");
  app.add_option("--slots", flags.link.slots, "How many programs may run at once (default: 1)")
      ->check(CLI::Range(1, 256));
  app.add_option("--spool", flags.spool, "Where reports wait (default: under WARPLINE_HOME)");
  app.add_option("--cupti", flags.cupti, "The libcupti for programs that bring none")
      ->envname("WARPLINE_CUPTI");
  // For the CLI, which starts agents of its own.
  app.add_flag("--local-caller", flags.policy.local_caller)->group("");
  app.add_option("--lifeline-fd", flags.lifelines)->group("");
  app.add_option("--hold-fd", flags.held_fds)->group("");

  CLI::App* check = app.add_subcommand("check", "Print this host's checks as JSON, and exit");
  check->fallthrough();
  check->add_option("--root", flags.inspect.root, "Judge from ROOT/proc alone");
  check->add_flag("--probe-counters", flags.inspect.probe_counters, "Try the GPU's counters");
  if (const std::optional<int> exit_code = Configure(&app, argc, argv)) return *exit_code;

  const Status status = check->parsed() ? PrintChecks(flags) : Serve(flags);
  if (status.ok()) return 0;
  LogLastWords("warpline-agent", status.message());
  return status.code() == Code::kInvalidArgument ? 2 : 1;
}

}  // namespace
}  // namespace warpline::agent

int main(int argc, char** argv) { return warpline::agent::Main(argc, argv); }
