#pragma once

#include <map>
#include <string>
#include <string_view>

#include "server/access/caller.h"
#include "server/store/catalog.h"

namespace warpline::server {

// Makes tokens and says whose a token is. Only their hashes are stored.
class Authenticator {
 public:
  // `pin` is the certificate's, or empty if the server has none.
  Authenticator(Catalog* catalog, std::string pin) : catalog_(catalog), pin_(std::move(pin)) {}

  Result<std::string> Issue(const TokenRecord& record);
  // A token that ends with this process. Call it only before serving.
  std::string IssueInMemory(const TokenRecord& record);
  Status Revoke(std::string_view token);

  // `token` is empty if the caller gave none.
  Result<Caller> Authenticate(std::string_view token) const;

 private:
  Catalog* catalog_;
  std::string pin_;
  std::map<std::string, TokenRecord> in_memory_;
};

// The token in an Authorization header's value, or empty.
std::string_view BearerToken(std::string_view header);

// An admin may do what an operator may. An agent's token serves the agent link and nothing else.
Status Authorize(const Caller& caller, v1::Role needed);

}  // namespace warpline::server
