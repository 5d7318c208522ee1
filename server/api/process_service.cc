#include "server/api/process_service.h"

#include <algorithm>

#include "common/attach_spec.h"
#include "common/labels.h"
#include "common/text.h"

namespace warpline::server {
namespace {

// Under gRPC's limit.
constexpr size_t kMaxProcessesBytes = size_t{3} << 20;
constexpr int kMaxProcessNotes = 50;

bool CoversProcess(const Confinement& within, const std::string& host,
                   const v1::GpuProcess& process) {
  v1::Run like;
  like.set_host(host);
  like.set_user(process.user());
  *like.mutable_placement() = process.placement();
  return within.Covers(like);
}

// A namespace gives no host, but its pods can be on any. Their token learns a host's name only
// with one of those pods.
bool SeesOnlyPods(const Caller& caller) {
  return !caller.scope.namespaces().empty() && caller.scope.hosts().empty();
}

Result<std::vector<std::string>> HostsToAsk(Fleet* fleet, const Caller& caller,
                                            const v1::ListProcessesRequest& request) {
  std::vector<std::string> names;
  if (!request.host().empty() && !SeesOnlyPods(caller)) {
    ASSIGN_OR_RETURN(const v1::Host host, fleet->Find(request.host(), caller.confinement()));
    if (MatchesSelector(host.labels(), request.selector())) names.push_back(host.name());
    return names;
  }
  for (const v1::Host& host : fleet->ConnectedHosts()) {
    if ((SeesOnlyPods(caller) || caller.confinement().CoversHost(host.name())) &&
        (request.host().empty() || request.host() == host.name()) &&
        MatchesSelector(host.labels(), request.selector())) {
      names.push_back(host.name());
    }
  }
  return names;
}

Status CheckNamespaceOf(const v1::AttachTarget& target, const v1::Scope& scope) {
  const auto& namespaces = scope.namespaces();
  const std::string wanted = PlacementNamedBy(target).pod_namespace();
  if (namespaces.empty() || std::count(namespaces.begin(), namespaces.end(), wanted) > 0) return {};
  return Error(Code::kPermissionDenied, "this token can attach only with --pod, and only in {}",
               Join(namespaces, ", "));
}

Status CheckScopeCovers(Fleet* fleet, const Caller& caller, const std::string& host,
                        const v1::AttachTarget& target) {
  const Result<v1::ProcessList> list = fleet->ListProcesses({host}).front();
  if (!list.ok() && !SeesOnlyPods(caller)) return list.status();
  std::set<int> covered;
  bool exceeds = false;
  const v1::ProcessList& listed = list.ok() ? *list : v1::ProcessList::default_instance();
  for (const v1::GpuProcess& process : listed.processes()) {
    if (!Names(target, process.pid(), process.placement())) continue;
    if (CoversProcess(caller.confinement(), host, process)) {
      covered.insert(process.pid());
    } else {
      exceeds = true;
    }
  }
  const auto is_covered = [&](int pid) { return covered.contains(pid); };
  if (covered.empty() || !std::all_of(target.pids().begin(), target.pids().end(), is_covered)) {
    return Error(Code::kNotFound, "`warpline ps` does not list {} on {} for this token",
                 DescribeTarget(target), host);
  }
  if (!exceeds) return {};
  return Error(Code::kPermissionDenied, "{} has processes of users that the token does not cover",
               DescribeTarget(target));
}

}  // namespace

void ProcessService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &ProcessService::ListProcesses);
}

Result<v1::ProcessList> ProcessService::ListProcesses(const Caller& caller,
                                                      const v1::ListProcessesRequest& request) {
  RETURN_IF_ERROR(ValidateAttachTarget(request.target()));
  RETURN_IF_ERROR(ValidateHostLabels(request.selector()));
  ASSIGN_OR_RETURN(const std::vector<std::string> hosts, HostsToAsk(fleet_, caller, request));
  std::vector<Result<v1::ProcessList>> answers = fleet_->ListProcesses(hosts);
  const Confinement within = caller.confinement();

  v1::ProcessList all;
  size_t bytes = 0;
  const auto note = [&](const std::string& text) {
    if (all.notes_size() < kMaxProcessNotes) all.add_notes(text);
  };
  for (size_t i = 0; i < hosts.size(); ++i) {
    const bool sees_host = within.CoversHost(hosts[i]);
    if (!answers[i].ok()) {
      if (sees_host && !request.host().empty()) return answers[i].status();
      if (sees_host) note(Format("A host is left out: {}.", answers[i].status().message()));
      continue;
    }
    for (const std::string& text : answers[i]->notes()) {
      if (sees_host) note(hosts.size() > 1 ? Format("{}: {}", hosts[i], text) : text);
    }
    for (v1::GpuProcess& process : *answers[i]->mutable_processes()) {
      if (!CoversProcess(within, hosts[i], process) ||
          !Names(request.target(), process.pid(), process.placement())) {
        continue;
      }
      if ((bytes += process.ByteSizeLong() + hosts[i].size()) > kMaxProcessesBytes) {
        all.add_notes(
            Format("The list is too long, and ends within {}. Choose hosts with -l.", hosts[i]));
        return all;
      }
      process.set_host(hosts[i]);
      *all.add_processes() = std::move(process);
    }
  }
  return all;
}

Result<v1::Host> FindHostToAttach(Fleet* fleet, const Caller& caller, const std::string& host,
                                  const v1::AttachTarget& target) {
  RETURN_IF_ERROR(CheckNamespaceOf(target, caller.scope));
  if (SeesOnlyPods(caller)) {
    RETURN_IF_ERROR(CheckScopeCovers(fleet, caller, host, target));
    return fleet->Find(host, {});
  }
  ASSIGN_OR_RETURN(v1::Host found, fleet->Find(host, caller.confinement()));
  if (!found.online()) return Error(Code::kFailedPrecondition, "{} is offline", found.name());
  if (!caller.scope.users().empty()) {
    RETURN_IF_ERROR(CheckScopeCovers(fleet, caller, found.name(), target));
  }
  return found;
}

Status CheckUsersCover(Fleet* fleet, const Caller& caller, const v1::StartRunRequest& request) {
  if (caller.scope.users().empty() || !request.spec().command().empty()) return {};
  if (request.spec().has_watch()) {
    return {Code::kPermissionDenied,
            "a token that is confined to users cannot watch running processes"};
  }
  if (!request.selector().empty()) {
    return {Code::kPermissionDenied,
            "a token that is confined to users must name the hosts on which it attaches"};
  }
  for (const std::string& host : request.hosts()) {
    RETURN_IF_ERROR(FindHostToAttach(fleet, caller, host, request.spec().attach()).status());
  }
  return {};
}

}  // namespace warpline::server
