#include "cli/client.h"
#include "cli/commands/commands.h"
#include "cli/commands/run_hosts.h"
#include "cli/output/report_view.h"
#include "cli/output/terminal.h"
#include "common/attach_spec.h"
#include "common/clock.h"
#include "common/group_spec.h"
#include "common/run_state.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

// The agent gives a program about 25 s in all to end.
constexpr int64_t kCancelWaitNs = 30 * kSecond;

std::string Remarks(const v1::Run& run) {
  if (!run.outcome().error().empty()) return run.outcome().error();
  if (run.state() == v1::RUN_STATE_DONE) {
    if (run.spec().has_attach() && !run.outcome().has_exit()) return "";
    return run.outcome().has_exit() ? DescribeExit(run.outcome().exit())
                                    : "was still running when the recording ended";
  }
  return !HasEnded(run) && run.cancel_requested() ? "being cancelled" : "";
}

std::string DescribeProgram(const v1::RunSpec& spec) {
  return spec.has_attach() ? Format("(attached to {})", DescribeTarget(spec.attach()))
                           : CommandLine(spec.command());
}

// Variables often hold credentials, and this output ends up in logs.
JsonObject RunAsJson(v1::Run run) {
  for (auto& [name, value] : *run.mutable_spec()->mutable_environment()) value = "(hidden)";
  return JsonObject(run);
}

}  // namespace

Status ListRuns(size_t limit, OutputFormat format) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  ASSIGN_OR_RETURN(const auto runs,
                   client.List(v1::ListRunsRequest(), &v1::ListRunsResponse::runs, limit));
  if (format == OutputFormat::kJson) {
    return PrintResult(JsonList("runs", runs, RunAsJson));
  }
  v1::Table table =
      NewTable({{"Id"}, {"State"}, {"Host"}, {"User"}, {"Created"}, {"Command"}, {"Remarks"}});
  for (const v1::Run& run : runs) {
    AddRow(&table, {run.id(), EnumWord(v1::RunState_descriptor(), run.state()),
                    DescribeHostsOf(run), run.user(), FormatLocalTime(run.created_unix_ns()),
                    DescribeProgram(run.spec()), Remarks(run)});
  }
  return PrintList(table, format, "There are no runs yet. Try `warpline profile -- PROGRAM`.");
}

Status Cancel(const std::string& run, bool force) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  v1::CancelRunRequest cancel;
  cancel.set_run(ToUtf8(run));
  cancel.set_force(force);
  ASSIGN_OR_RETURN(v1::Run state, client.Call<v1::Run>(cancel));

  v1::WatchRunRequest watch;
  watch.set_run(state.id());
  watch.set_output_offset(UINT64_MAX);
  watch.set_wait_ms(100);
  const int64_t deadline = MonotonicNs() + kCancelWaitNs;
  while (!HasEnded(state) && state.host_online() && MonotonicNs() < deadline) {
    ASSIGN_OR_RETURN(const auto response, client.Call<v1::WatchRunResponse>(watch));
    state = response.run();
  }
  if (!HasEnded(state)) {
    PrintMessage(
        Format("{} has not answered; run {} will be cancelled when it does. --force does not wait.",
               DescribeOpenHosts(state), state.id()));
  } else if (state.report().empty()) {
    PrintMessage(Format("Cancelled run {}.", state.id()));
  } else {
    PrintMessage(Format("Cancelled run {}. Its report is kept: warpline show {}", state.id(),
                        state.report()));
  }
  return {};
}

}  // namespace warpline::cli
