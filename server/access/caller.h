#pragma once

#include <string>

#include "common/status.h"
#include "server/store/confinement.h"
#include "server/store/token_record.h"

namespace warpline::server {

// What a call brings to say whose it is.
struct Credentials {
  // Empty if it has none.
  std::string token;
  // The peer's IP address.
  std::string address;
  // Whom a trusted proxy vouches for. A token outranks it.
  std::string proxy_user;
};

// Whose a call is.
struct Caller {
  Confinement confinement() const { return {scope, name}; }

  // A person's, or for an agent its host's.
  std::string name;
  v1::Role role = v1::ROLE_UNSPECIFIED;
  v1::Scope scope;
  // Empty if a proxy vouched for the caller.
  std::string token_id;
  TokenKind kind = TokenKind::kOrdinary;
  // Of a session or a sign-in link: the token that it came from.
  std::string parent_id;
  // 0 if the token does not expire.
  int64_t expires_unix_ns = 0;
  bool joins = false;
  std::string address;
};

// The token that a call takes.
struct Need {
  // NOLINTNEXTLINE(google-explicit-constructor): most calls need just a role.
  constexpr Need(v1::Role least, bool joining = false) : role(least), joins(joining) {}

  v1::Role role;
  bool joins;
};

constexpr Need kAnyCaller(v1::ROLE_UNSPECIFIED);
constexpr Need kJoiningAgent(v1::ROLE_AGENT, true);

// An admin may do what an operator may, and an operator what a viewer may. An agent's token serves
// the agent link and nothing else, and one that joins serves only Join.
Status Authorize(const Caller& caller, Need need);

// What a caller runs or imports bears their name, which must be among their scope's users.
Status CheckActsInScope(const Caller& caller);

// "viewer"
std::string RoleName(v1::Role role);

}  // namespace warpline::server
