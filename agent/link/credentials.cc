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

  // The secret is on the disk before the server hears of it, and only an operator replaces it.
  if (!Exists(TokenPath())) {
    RETURN_IF_ERROR(
        WriteFileDurably(TokenPath(), TokenWithPin(NewTokenSecret(), TokenPin(join_token))));
  }
  ASSIGN_OR_RETURN(const std::string kept, ReadFile(TokenPath()));
  if (!LooksLikeToken(Trim(kept))) return {Code::kPermissionDenied, "its token is damaged"};
  const std::string_view secret = TokenSecret(Trim(kept));

  v1::JoinRequest request;
  request.set_host(options_.host);
  request.set_secret_sha256(Sha256Hex(secret));
  RETURN_IF_ERROR(channel.Call<v1::JoinResponse>(request).status());
  // A server that was made anew has another certificate.
  if (const std::string token = TokenWithPin(secret, TokenPin(join_token)); token != kept) {
    RETURN_IF_ERROR(WriteFileDurably(TokenPath(), token));
  }
  Log(LogLevel::kInfo, "joined {} as {}", options_.server.Url(), options_.host);
  return {};
}

Result<Channel> Credentials::OpenChannel() {
  if (!joins()) return OpenAnotherChannel();
  join_result_.reset();
  if (std::exchange(join_again_, false) || !Exists(TokenPath())) {
    const Status status = Join();
    join_result_ = status.code();
    if (!status.ok()) return status.In("cannot join as " + options_.host);
  }
  return OpenAnotherChannel();
}

Result<Channel> Credentials::OpenAnotherChannel() const {
  if (!joins()) return Channel::Open(options_.server, options_.token, options_.tls);
  ASSIGN_OR_RETURN(const std::string token, ReadFile(TokenPath()));
  return Channel::Open(options_.server, std::string(Trim(token)), options_.tls);
}

bool Credentials::JoinAgain() {
  join_again_ = joins() && !join_result_;
  return join_again_;
}

std::string Credentials::Advice() const {
  if (!joins()) return "`warpline hosts add` makes a new token";
  if (join_result_ == Code::kUnauthenticated) {
    return "`warpline hosts add --many` makes a joining token";
  }
  if (join_result_ == Code::kOk) {
    return Format("to join again, run `warpline hosts remove {}` and delete {}", options_.host,
                  TokenPath());
  }
  return Format("the agent keeps its token in {}, and makes a new one if that is deleted",
                TokenPath());
}

}  // namespace warpline::agent
