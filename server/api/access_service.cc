#include "server/api/access_service.h"

#include "common/clock.h"
#include "common/process.h"
#include "common/text.h"
#include "common/token.h"
#include "common/units.h"
#include "server/api/paging.h"
#include "server/api/validation.h"

namespace warpline::server {
namespace {

constexpr int64_t kDefaultLifetimeNs = int64_t{90} * 24 * 3600 * kSecond;

TokenRecord ExpiringRecord(const std::string& name, v1::Role role, const Caller& creator,
                           int64_t lifetime_ns) {
  TokenRecord record = NewTokenRecord(name, role);
  record.info.set_created_by(creator.name);
  record.info.set_expires_unix_ns(record.info.created_unix_ns() + lifetime_ns);
  return record;
}

std::string DescribeToken(const v1::TokenInfo& info) {
  std::string text = Format("{} ({})", info.name(), info.joins() ? "joins" : RoleName(info.role()));
  const auto add = [&](const char* what, const auto& list) {
    if (!list.empty()) text += Format("; {} {}", what, warpline::Join(list, ", "));
  };
  add("hosts", info.scope().hosts());
  add("namespaces", info.scope().namespaces());
  add("users", info.scope().users());
  return text;
}

v1::Token HandOut(IssuedToken issued, AuditNote* note) {
  note->SetSubject(issued.info.id());
  note->SetDetail(Format("{}; until {}", DescribeToken(issued.info),
                         FormatLocalTime(issued.info.expires_unix_ns())));
  v1::Token token;
  token.set_token(std::move(issued.token));
  *token.mutable_info() = std::move(issued.info);
  return token;
}

std::vector<std::string> IdsOfTokens(const std::vector<TokenRecord>& records) {
  std::vector<std::string> ids;
  ids.reserve(records.size());
  for (const TokenRecord& record : records) ids.push_back(record.info.id());
  return ids;
}

}  // namespace

void AccessService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &AccessService::GetIdentity);
  router->Add(v1::ROLE_VIEWER, this, &AccessService::CreateSignInToken);
  // An admin is never confined, so these have no scope to apply.
  router->Add(v1::ROLE_ADMIN, this, &AccessService::CreateToken);
  router->Add(v1::ROLE_ADMIN, this, &AccessService::ListTokens);
  router->Add(v1::ROLE_ADMIN, this, &AccessService::RevokeTokens);
  router->Add(v1::ROLE_ADMIN, this, &AccessService::ListAudit);
  router->Add(v1::ROLE_ADMIN, this, &AccessService::RemoveHost);
  router->Add(kJoiningAgent, this, &AccessService::Join);
}

Result<v1::Identity> AccessService::GetIdentity(const Caller& caller,
                                                const v1::GetIdentityRequest&) {
  v1::Identity identity;
  identity.set_name(caller.name);
  identity.set_role(caller.role);
  identity.set_server_version(Version());
  identity.set_server_url(public_url_);
  *identity.mutable_scope() = caller.scope;
  identity.set_expires_unix_ns(caller.expires_unix_ns);
  identity.set_by_proxy(caller.token_id.empty());
  return identity;
}

Result<v1::Token> AccessService::CreateSignInToken(const Caller& caller,
                                                   const v1::CreateSignInTokenRequest&,
                                                   AuditNote* note) {
  ASSIGN_OR_RETURN(IssuedToken link, parts_.authenticator->IssueSignInLink(caller));
  return HandOut(std::move(link), note);
}

Result<v1::Token> AccessService::CreateToken(const Caller& caller,
                                             const v1::CreateTokenRequest& request,
                                             AuditNote* note) {
  RETURN_IF_ERROR(ValidateTokenRequest(request));
  const int64_t lifetime_ns =
      request.lifetime_ns() != 0 ? request.lifetime_ns() : kDefaultLifetimeNs;
  TokenRecord record = ExpiringRecord(request.name(), request.role(), caller, lifetime_ns);
  *record.info.mutable_scope() = request.scope();
  record.info.set_joins(request.joins());
  if (request.role() == v1::ROLE_AGENT && !request.joins()) {
    record.sliding_ns = lifetime_ns;
    note->SetHost(request.name());
    RETURN_IF_ERROR(parts_.fleet->Add(request.name()));
  }
  ASSIGN_OR_RETURN(IssuedToken issued, parts_.authenticator->Issue(std::move(record)));
  return HandOut(std::move(issued), note);
}

Result<v1::ListTokensResponse> AccessService::ListTokens(const Caller&,
                                                         const v1::ListTokensRequest& request) {
  ASSIGN_OR_RETURN(const ListRange range, RangeOf(request.page()));
  ASSIGN_OR_RETURN(Listed<v1::TokenInfo> listed, parts_.catalog->ListTokens(range));
  v1::ListTokensResponse response;
  MoveInto(std::move(listed), response.mutable_tokens(), &response);
  return response;
}

Result<v1::RevokeTokensResponse> AccessService::RevokeTokens(const Caller&,
                                                             const v1::RevokeTokensRequest& request,
                                                             AuditNote* note) {
  const std::string& which = request.has_id() ? request.id() : request.name();
  // A secret that was pasted here must not reach the audit log by way of the error.
  if (which.empty() || which.starts_with("wl_")) {
    return Status(Code::kInvalidArgument,
                  "give a token's id or its holder's name, as `warpline tokens` lists them");
  }
  ASSIGN_OR_RETURN(const auto found,
                   parts_.catalog->FindTokens({.id = request.id(), .name = request.name()}));
  if (found.empty()) {
    return Error(Code::kNotFound, "there is no token {}'{}'", request.has_id() ? "" : "of ", which);
  }
  v1::RevokeTokensResponse response;
  for (const TokenRecord& record : found) {
    if (record.kind == TokenKind::kInstalled) {
      return Error(Code::kFailedPrecondition,
                   "token {} comes from the server's {}; take it out of that file",
                   record.info.id(), record.info.created_by());
    }
    if (record.info.role() == v1::ROLE_AGENT && !record.info.joins()) {
      note->SetHost(record.info.name());
    }
    *response.add_tokens() = record.info;
  }
  const std::vector<std::string> ids = IdsOfTokens(found);
  note->SetSubject(ids.front());
  note->SetDetail(request.has_id() ? DescribeToken(found.front().info)
                                   : Format("all of {}: {}", which, warpline::Join(ids, ", ")));
  RETURN_IF_ERROR(parts_.catalog->DeleteTokens(ids));
  parts_.fleet->EvictTokens(ids);
  return response;
}

Result<v1::ListAuditResponse> AccessService::ListAudit(const Caller&,
                                                       const v1::ListAuditRequest& request) {
  ASSIGN_OR_RETURN(const ListRange range, RangeOf(request.page()));
  ASSIGN_OR_RETURN(Listed<v1::AuditEntry> listed, parts_.catalog->ListAudit(request, range));
  v1::ListAuditResponse response;
  MoveInto(std::move(listed), response.mutable_entries(), &response);
  return response;
}

Result<v1::Host> AccessService::RemoveHost(const Caller& caller,
                                           const v1::RemoveHostRequest& request, AuditNote* note) {
  // Elsewhere an empty name means the only host.
  if (request.host().empty()) return Status(Code::kInvalidArgument, "name the host to remove");
  note->SetHost(request.host());
  ASSIGN_OR_RETURN(v1::Host host, parts_.fleet->Find(request.host(), caller.confinement()));
  ASSIGN_OR_RETURN(const auto tokens,
                   parts_.catalog->FindTokens({.name = host.name(), .hosts_only = true}));
  const std::vector<std::string> ids = IdsOfTokens(tokens);
  if (!ids.empty()) note->SetDetail("revoked " + warpline::Join(ids, ", "));
  RETURN_IF_ERROR(parts_.catalog->DeleteTokens(ids));
  RETURN_IF_ERROR(parts_.queue->RemoveHost(host.name()));
  host.set_online(false);
  return host;
}

Result<v1::JoinResponse> AccessService::Join(const Caller& caller, const v1::JoinRequest& request,
                                             AuditNote* note) {
  const std::string& host = request.host();
  RETURN_IF_ERROR(ValidateIdentityName(host));
  note->SetHost(host);
  const std::string hash = Lowercase(request.secret_sha256());
  if (!IsSha256Hex(hash)) {
    return Status(Code::kInvalidArgument, "the secret's SHA-256 must be 64 hexadecimal digits");
  }
  if (!caller.confinement().CoversHost(host)) {
    return Error(Code::kPermissionDenied, "this token does not let {} join", host);
  }
  // The agent that `warpline up` starts has a token that is not in the catalog.
  if (parts_.fleet->CapacityOf(host)) {
    ASSIGN_OR_RETURN(const auto held,
                     parts_.catalog->FindTokens({.name = host, .hosts_only = true}));
    if (held.empty()) {
      return Error(Code::kPermissionDenied,
                   "the server's own agent is connected as {}; choose another --name", host);
    }
  }
  TokenRecord record = ExpiringRecord(host, v1::ROLE_AGENT, caller, kDefaultLifetimeNs);
  record.sliding_ns = kDefaultLifetimeNs;
  record.hash = hash;
  ASSIGN_OR_RETURN(const bool added, parts_.catalog->AddFirstTokenOfHost(record));
  if (added) {
    note->SetSubject(record.info.id());
  } else {
    note->Skip();
  }
  return v1::JoinResponse();
}

}  // namespace warpline::server
