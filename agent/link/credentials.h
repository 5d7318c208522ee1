#pragma once

#include <optional>
#include <string>

#include "common/channel.h"

namespace warpline::agent {

struct CredentialOptions {
  Endpoint server;
  ClientTls tls;
  // The host's own token. Without one, the agent joins.
  std::string token;
  std::string join_token;
  // Read at each use, in place of `join_token`.
  std::string join_token_file;
  // The name to join under.
  std::string host;
};

// The token that the agent connects with: the one that it was given, or one that it made itself
// and keeps in `directory`.
class Credentials {
 public:
  Credentials(CredentialOptions options, std::string directory)
      : options_(std::move(options)), directory_(std::move(directory)) {}

  // Joins first, if need be.
  Result<Channel> OpenChannel();

  // Another connection with the same token. It never joins, so any thread may call.
  Result<Channel> OpenAnotherChannel() const;

  bool joins() const { return options_.token.empty(); }
  // For when the server did not take the token. Returns whether the next OpenChannel joins again.
  // That is with the same secret, which the server takes only if it was never revoked.
  bool JoinAgain();
  // What an operator can do about a refused token.
  std::string Advice() const;

 private:
  Result<std::string> JoinToken() const;
  Status Join() const;
  std::string TokenPath() const { return directory_ + "/token"; }

  CredentialOptions options_;
  std::string directory_;
  bool join_again_ = false;
  // Of the last OpenChannel's join, if it tried one.
  std::optional<Code> join_result_;
};

}  // namespace warpline::agent
