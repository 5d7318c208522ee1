#include "server/api/authenticator.h"

#include "common/clock.h"
#include "common/text.h"
#include "common/token.h"

namespace warpline::server {
namespace {

// A secret is 160 random bits, so a fast hash without salt is enough.
std::string HashOf(std::string_view token) { return Sha256Hex(TokenSecret(token)); }

std::string RoleName(v1::Role role) { return Lowercase(v1::Role_Name(role).substr(sizeof "ROLE")); }

}  // namespace

Result<std::string> Authenticator::Issue(const TokenRecord& record) {
  const std::string secret = NewTokenSecret();
  RETURN_IF_ERROR(catalog_->AddToken(HashOf(secret), record));
  return TokenWithPin(secret, pin_);
}

std::string Authenticator::IssueInMemory(const TokenRecord& record) {
  const std::string secret = NewTokenSecret();
  in_memory_[HashOf(secret)] = record;
  return TokenWithPin(secret, pin_);
}

Status Authenticator::Revoke(std::string_view token) {
  return catalog_->DeleteToken(HashOf(token));
}

Result<Caller> Authenticator::Authenticate(std::string_view token) const {
  if (token.empty()) return Status(Code::kUnauthenticated, "the server needs a token");
  const std::string hash = HashOf(token);
  const auto found = in_memory_.find(hash);
  const Result<TokenRecord> caller =
      found != in_memory_.end() ? found->second : catalog_->FindToken(hash);
  if (caller.ok() ? caller->expires_unix_ns < UnixNs()
                  : caller.status().code() == Code::kNotFound) {
    return Status(Code::kUnauthenticated,
                  "the server refused the token: it is wrong or has expired");
  }
  RETURN_IF_ERROR(caller.status());
  return Caller{.name = caller->name,
                .role = caller->role,
                .token_id = hash.substr(0, 12),
                .expires_unix_ns = caller->expires_unix_ns};
}

std::string_view BearerToken(std::string_view header) {
  constexpr std::string_view kScheme = "bearer ";
  return Lowercase(header.substr(0, kScheme.size())) == kScheme
             ? Trim(header.substr(kScheme.size()))
             : std::string_view();
}

Status Authorize(const Caller& caller, v1::Role needed) {
  if (caller.role == needed || (caller.role == v1::ROLE_ADMIN && needed == v1::ROLE_OPERATOR)) {
    return {};
  }
  return Error(Code::kPermissionDenied, "this needs an {}'s token, and the one given is an {}'s",
               RoleName(needed), RoleName(caller.role));
}

}  // namespace warpline::server
