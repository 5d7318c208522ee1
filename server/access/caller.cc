#include "server/access/caller.h"

#include "common/text.h"

namespace warpline::server {
namespace {

// 0 for whoever is no person.
int RankOf(v1::Role role) {
  if (role == v1::ROLE_ADMIN) return 3;
  if (role == v1::ROLE_OPERATOR) return 2;
  return role == v1::ROLE_VIEWER ? 1 : 0;
}

std::string WhoseToken(Need need) {
  if (need.joins) return "a joining agent's";
  return Format("{} {}'s", need.role == v1::ROLE_VIEWER ? "a" : "an", RoleName(need.role));
}

}  // namespace

std::string RoleName(v1::Role role) {
  return v1::Role_IsValid(role) ? Lowercase(v1::Role_Name(role).substr(sizeof "ROLE")) : "unknown";
}

Status Authorize(const Caller& caller, Need need) {
  const bool allowed = need.role == v1::ROLE_AGENT
                           ? caller.role == need.role && caller.joins == need.joins
                           : RankOf(caller.role) >= RankOf(need.role);
  if (allowed) return {};
  if (caller.token_id.empty()) {
    return Error(Code::kPermissionDenied, "this needs {} role, and {} has {}", WhoseToken(need),
                 caller.name, WhoseToken(caller.role));
  }
  return Error(Code::kPermissionDenied, "this needs {} token, and the one given is {}",
               WhoseToken(need), WhoseToken({caller.role, caller.joins}));
}

Status CheckActsInScope(const Caller& caller) {
  if (caller.confinement().CoversUser(caller.name)) return {};
  return Error(Code::kPermissionDenied,
               "the token is confined to other users, so it can run and import nothing as {}",
               caller.name);
}

}  // namespace warpline::server
