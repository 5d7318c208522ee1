#include "server/store/confinement.h"

#include <algorithm>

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
  return CoversUser(run.user()) && ScopeAdmits(scope, run.host(), run.placement());
}

bool Confinement::Covers(const v1::Report& report) const {
  if (!CoversUser(report.user())) return false;
  if (report.imported()) return !IsPlaced() || report.user() == name;
  return ScopeAdmits(scope, report.origin().host(), report.origin().placement());
}

}  // namespace warpline::server
