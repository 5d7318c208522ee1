#include "server/store/confinement.h"

#include <algorithm>

#include "server/store/report_hosts.h"

namespace warpline::server {
namespace {

bool ListAdmits(const google::protobuf::RepeatedPtrField<std::string>& list,
                const std::string& value) {
  return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
}

bool ScopeAdmits(const v1::Scope& scope, const std::string& host, const v1::Placement& placement) {
  return ListAdmits(scope.hosts(), host) &&
         ListAdmits(scope.namespaces(), placement.pod_namespace());
}

}  // namespace

bool Confinement::CoversHost(const std::string& host) const {
  return scope.hosts().empty() ? !IsPlaced() : ListAdmits(scope.hosts(), host);
}

bool Confinement::CoversUser(const std::string& user) const {
  return ListAdmits(scope.users(), user);
}

bool Confinement::Covers(const v1::Run& run) const {
  if (!CoversUser(run.user())) return false;
  if (run.members().empty()) return ScopeAdmits(scope, run.host(), run.placement());
  return std::all_of(run.members().begin(), run.members().end(), [&](const v1::Member& member) {
    return ScopeAdmits(scope, member.host(), run.placement());
  });
}

bool Confinement::Covers(const v1::Report& report) const {
  if (!CoversUser(report.user())) return false;
  if (report.imported()) return !IsPlaced() || report.user() == name;
  const std::vector<std::string> hosts = HostsOfReport(report);
  return std::all_of(hosts.begin(), hosts.end(), [&](const std::string& host) {
    return ScopeAdmits(scope, host, report.origin().placement());
  });
}

}  // namespace warpline::server
