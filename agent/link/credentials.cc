#include "agent/link/credentials.h"

#include "common/file.h"
#include "common/log.h"
#include "common/token.h"
#include "warpline/v1/agent.pb.h"

namespace warpline::agent {

Result<std::string> Credentials::JoinToken() const {
  if (options_.join_token_file.empty()) return options_.join_token;
  const Result<std::string> text = ReadFile(options_.join_token_file);
  if (!text.ok()) return Status(Code::kInvalidArgument, text.status().message());
  return std::string(Trim(*text));
}

Status Credentials::Join() const {
  ASSIGN_OR_RETURN(const std::string join_token, JoinToken());
  ASSIGN_OR_RETURN(const Channel channel, Channel::Open(options_.server, join_token, options_.tls));

  // The secret is on the disk before the server hears of it, and is used again after a lost reply.
  const std::string pending = TokenPath() + ".joining";
  const Result<std::string> earlier = ReadFile(pending);
  const std::string secret = earlier.ok() ? std::string(TokenSecret(*earlier)) : NewTokenSecret();
  RETURN_IF_ERROR(WriteFileDurably(pending, TokenWithPin(secret, TokenPin(join_token))));

  v1::JoinRequest request;
  request.set_host(options_.host);
  request.set_secret_sha256(Sha256Hex(secret));
  RETURN_IF_ERROR(channel.Call<v1::JoinResponse>(request).status());
  RETURN_IF_ERROR(WriteFileDurably(JoinedWithPath(), Sha256Hex(join_token)));
  RETURN_IF_ERROR(RenameDurably(pending, TokenPath()));
  Log(LogLevel::kInfo, "joined {} as {}", options_.server.Url(), options_.host);
  return {};
}

Result<Channel> Credentials::OpenChannel() {
  if (!options_.token.empty()) return Channel::Open(options_.server, options_.token, options_.tls);
  join_failed_ = false;
  if (std::exchange(join_again_, false) || !Exists(TokenPath())) {
    const Status status = Join();
    join_failed_ = !status.ok();
    if (join_failed_) return status.In("cannot join as " + options_.host);
  }
  ASSIGN_OR_RETURN(const std::string token, ReadFile(TokenPath()));
  return Channel::Open(options_.server, std::string(Trim(token)), options_.tls);
}

bool Credentials::JoinAgain() {
  if (!options_.token.empty() || join_failed_) return false;
  const Result<std::string> join_token = JoinToken();
  const Result<std::string> used = ReadFile(JoinedWithPath());
  const bool unfinished = Exists(TokenPath() + ".joining");
  join_again_ = join_token.ok() && (unfinished || !used.ok() || *used != Sha256Hex(*join_token));
  return join_again_;
}

std::string Credentials::Advice() const {
  if (!options_.token.empty()) return "`warpline hosts add` makes a new token";
  if (join_failed_) return "`warpline hosts add --many` makes a joining token";
  return Format("to join again, give a new joining token or delete {}", TokenPath());
}

}  // namespace warpline::agent
