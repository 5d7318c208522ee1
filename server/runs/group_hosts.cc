#include "server/runs/group_hosts.h"

#include <algorithm>

#include "common/group_spec.h"
#include "server/runs/run_queue.h"

namespace warpline::server {
namespace {

// In the order of the request, or else by name.
Result<std::vector<std::string>> HostsOfRequest(Fleet* fleet, const v1::StartRunRequest& request,
                                                const Confinement& within) {
  for (const std::string& name : request.hosts()) {
    RETURN_IF_ERROR(fleet->Find(name, within).status());
  }
  std::vector<std::string> names(request.hosts().begin(), request.hosts().end());
  if (!names.empty()) return names;
  const ListRange range = {.max_items = kMaxHostsOfRun + 1, .max_bytes = SIZE_MAX};
  ASSIGN_OR_RETURN(const Listed<v1::Host> found, fleet->Select(request.selector(), range, within));
  const std::string labels = DescribeHostLabels(request.selector());
  if (found.items.empty()) {
    return Error(Code::kNotFound, "no host has the labels {}; `warpline hosts` shows them", labels);
  }
  if (found.items.size() > kMaxHostsOfRun) {
    return Error(Code::kInvalidArgument,
                 "a run takes at most {} hosts, and more have the labels {}", kMaxHostsOfRun,
                 labels);
  }
  for (const v1::Host& host : found.items) names.push_back(host.name());
  std::sort(names.begin(), names.end());
  return names;
}

// Why `spec` cannot start on the host at this moment; empty if it can.
Result<std::string> ObstacleOn(Catalog* catalog, Fleet* fleet, const std::string& owner,
                               const std::string& host, const v1::RunSpec& spec) {
  const std::optional<Fleet::Capacity> capacity = fleet->CapacityOf(host);
  if (!capacity) return std::string("it was offline");
  if (const Status fit = fleet->CheckFeatures(host, spec); !fit.ok()) return fit.message();
  if (spec.has_attach()) return std::string();
  ASSIGN_OR_RETURN(const auto open, catalog->OpenRuns(owner, host));
  const auto taken = std::count_if(open.begin(), open.end(),
                                   [](const RunRecord& record) { return TakesSlot(record.run); });
  return std::string(taken >= capacity->slots ? "it was busy with other runs" : "");
}

}  // namespace

Result<std::vector<v1::Member>> ChooseMembers(Catalog* catalog, Fleet* fleet,
                                              const std::string& owner,
                                              const v1::StartRunRequest& request,
                                              const Confinement& within) {
  ASSIGN_OR_RETURN(const std::vector<std::string> hosts, HostsOfRequest(fleet, request, within));
  v1::RunSpec spec = request.spec();
  // Any time will do to ask whether an agent heeds it.
  spec.set_start_server_ns(1);
  std::vector<v1::Member> members;
  std::vector<std::string> obstacles;
  for (const std::string& host : hosts) {
    v1::Member& member = members.emplace_back();
    member.set_host(host);
    ASSIGN_OR_RETURN(*member.mutable_error(), ObstacleOn(catalog, fleet, owner, host, spec));
    member.set_state(member.error().empty() ? v1::RUN_STATE_QUEUED : v1::RUN_STATE_FAILED);
    if (!member.error().empty()) obstacles.push_back(Format("{}: {}", host, member.error()));
  }
  const bool needs_all = !request.hosts().empty() && !spec.has_attach();
  if (obstacles.size() < (needs_all ? 1 : hosts.size())) return members;
  return Error(Code::kFailedPrecondition, "nothing was started, because {} ({})",
               needs_all ? "the hosts must start together" : "no host is ready",
               Join(obstacles, "; "));
}

}  // namespace warpline::server
