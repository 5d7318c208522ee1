#pragma once

#include <map>
#include <mutex>
#include <set>

#include "server/access/caller.h"
#include "server/store/catalog.h"

namespace warpline::server {

// The roles of those whom a trusted proxy vouches for.
struct ProxyRoles {
  v1::Role usual = v1::ROLE_VIEWER;
  std::map<std::string, v1::Role> by_name;
};

struct IssuedToken {
  std::string token;
  v1::TokenInfo info;
};

// Makes tokens and says whose a token is. Only their hashes are stored. Every call reads the
// catalog, so a revocation holds at once, whichever process made it. Thread-safe.
class Authenticator {
 public:
  // `pin` is the certificate's, or empty if tokens need none.
  Authenticator(Catalog* catalog, std::string pin, ProxyRoles proxy_roles = {})
      : catalog_(catalog), pin_(std::move(pin)), proxy_roles_(std::move(proxy_roles)) {}

  // Gives the record a new secret.
  Result<IssuedToken> Issue(TokenRecord record);
  // A token that ends with this process. Call it only before serving.
  std::string IssueInMemory(TokenRecord record);
  // Neither outlives or outranks the token that it comes from, except that a session which comes
  // through a link lasts as long as the link's parent allows.
  Result<IssuedToken> IssueSignInLink(const Caller& caller);
  Result<IssuedToken> IssueSession(const Caller& caller);
  Status EndSession(const Caller& caller);

  Result<Caller> Authenticate(const Credentials& credentials);

  // Stores the uses since the last call, and those of `connected`, in one write at most. Returns
  // the ids among them that are no tokens any more.
  Result<std::vector<std::string>> RecordUses(const std::vector<std::string>& connected);

 private:
  // kUnauthenticated if there is none.
  Result<TokenRecord> FindLive(const TokenChoice& choice) const;
  Result<TokenRecord> DerivedFrom(const Caller& caller, TokenKind kind, int64_t lifetime_ns) const;
  Result<Caller> VouchedFor(const Credentials& credentials) const;

  Catalog* catalog_;
  std::string pin_;
  ProxyRoles proxy_roles_;
  std::vector<TokenRecord> in_memory_;

  std::mutex mutex_;
  std::set<std::string> used_;
};

// With a new id, made now, and without an expiry.
TokenRecord NewTokenRecord(const std::string& name, v1::Role role);
std::string HashOfToken(std::string_view token);

// The token in an Authorization header's value, or empty.
std::string_view BearerToken(std::string_view header);

}  // namespace warpline::server
