#include "cli/commands/watch.h"
#include "cli/output/terminal.h"
#include "common/attach_spec.h"
#include "common/text.h"
#include "common/units.h"
#include "common/watch_rule.h"

namespace warpline::cli {
namespace {

std::string DescribeWatchState(const v1::Watch& watch) {
  const v1::WatchState& state = watch.state();
  const std::string following = "follows " + CountOf(state.processes(), "process", "processes");
  if (!state.problem().empty()) {
    return state.processes() > 0 ? Format("{}; {}", following, state.problem()) : state.problem();
  }
  if (!watch.host_online()) return "the host is offline";
  return state.processes() > 0 ? following : "waits for a process";
}

v1::Table WatchesAsTable(const std::vector<v1::Watch>& watches) {
  v1::Table table = NewTable({{"Id"},
                              {"Host"},
                              {"User"},
                              {"Rule"},
                              {"Of"},
                              {"Reports", v1::UNIT_COUNT},
                              {"Suppressed", v1::UNIT_COUNT},
                              {"State"}});
  for (const v1::Watch& watch : watches) {
    AddRow(&table,
           {watch.id(), watch.host(), watch.user(), watch.rule(),
            DescribeTarget(watch.spec().attach()), static_cast<int64_t>(watch.state().reports()),
            static_cast<int64_t>(watch.state().suppressed()), DescribeWatchState(watch)});
  }
  return table;
}

}  // namespace

Status AddWatch(const WatchOptions& options, OutputFormat format) {
  v1::CreateWatchRequest request;
  request.set_host(ToUtf8(options.profile.host));
  ASSIGN_OR_RETURN(*request.mutable_spec(), MakeWatchSpec(options, false, true));
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  if (client.own_server()) {
    return {Code::kFailedPrecondition,
            "a standing watch needs a server: start `warpline up`, or log in to one. `warpline "
            "watch RULE --pid P` needs none"};
  }
  ASSIGN_OR_RETURN(const v1::Watch watch, client.Call<v1::Watch>(request));
  if (format == OutputFormat::kJson) return PrintResult(JsonObject(watch).Text() + "\n");
  if (format == OutputFormat::kCsv) return PrintResult(TableAsCsv(WatchesAsTable({watch})));
  PrintMessage(Format("{} watches {} for {}. Its reports: warpline list --tag {}={}", watch.host(),
                      DescribeTarget(watch.spec().attach()), watch.rule(), kWatchTag, watch.id()));
  return PrintResult(watch.id() + "\n");
}

Status ListWatches(const std::string& host, OutputFormat format) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  v1::ListWatchesRequest request;
  request.set_host(ToUtf8(host));
  ASSIGN_OR_RETURN(const auto watches, client.List(request, &v1::ListWatchesResponse::watches));
  if (format == OutputFormat::kJson) {
    return PrintResult(
        JsonList("watches", watches, [](const v1::Watch& watch) { return JsonObject(watch); }));
  }
  return PrintList(WatchesAsTable(watches), format,
                   "There are no watches. Try `warpline watch add --under 30% --for 2s`.");
}

Status RemoveWatches(const std::vector<std::string>& ids) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  for (const std::string& id : ids) {
    v1::DeleteWatchRequest request;
    request.set_watch(ToUtf8(id));
    ASSIGN_OR_RETURN(const v1::Watch watch, client.Call<v1::Watch>(request));
    PrintMessage(Format("Removed watch {} ({} on {}). Its reports stay.", watch.id(), watch.rule(),
                        watch.host()));
  }
  return {};
}

}  // namespace warpline::cli
