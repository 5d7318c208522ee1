#pragma once

#include <string>

#include "warpline/v1/access.pb.h"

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
  // A person's, or for an agent its host's.
  std::string name;
  v1::Role role = v1::ROLE_UNSPECIFIED;
  v1::Scope scope;
  // Empty if a proxy vouched for the caller.
  std::string token_id;
  // Of a session or a sign-in link: the token that it came from.
  std::string parent_id;
  // 0 if the token does not expire.
  int64_t expires_unix_ns = 0;
  bool joins = false;
  std::string address;
};

}  // namespace warpline::server
