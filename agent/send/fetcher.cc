#include "agent/send/fetcher.h"

#include <grpcpp/channel.h>

#include <future>
#include <thread>

#include "warpline/v1/agent.grpc.pb.h"

namespace warpline::agent {
namespace {

// Also how long a cancel may go unnoticed.
constexpr std::chrono::milliseconds kFetchRetry{100};

bool MayPass(const Status& failure) {
  return failure.code() == Code::kUnavailable || failure.code() == Code::kCancelled ||
         failure.code() == Code::kDeadlineExceeded || failure.code() == Code::kResourceExhausted;
}

Result<std::string> FetchOnce(const Channel& channel, const v1::FetchSentRequest& request,
                              const std::function<bool()>& cancelled) {
  grpc::ClientContext context;
  channel.Authenticate(&context);
  context.set_deadline(std::chrono::system_clock::now() + Channel::kDefaultTimeout);
  v1::FetchSentResponse response;
  std::future<grpc::Status> call = std::async(std::launch::async, [&] {
    return v1::AgentLink::NewStub(channel.grpc_channel())->FetchSent(&context, request, &response);
  });
  while (call.wait_for(kFetchRetry) != std::future_status::ready) {
    if (cancelled()) context.TryCancel();
  }
  const grpc::Status status = call.get();
  if (!status.ok()) return Status(static_cast<Code>(status.error_code()), status.error_message());
  return std::move(*response.mutable_data());
}

}  // namespace

void Fetcher::SetChannel(std::optional<Channel> channel) {
  const std::lock_guard lock(mutex_);
  channel_.swap(channel);
}

std::optional<Channel> Fetcher::Current() const {
  const std::lock_guard lock(mutex_);
  return channel_;
}

Result<std::string> Fetcher::Fetch(const v1::FetchSentRequest& request,
                                   const std::function<bool()>& cancelled) const {
  while (!cancelled()) {
    if (const std::optional<Channel> channel = Current()) {
      Result<std::string> piece = FetchOnce(*channel, request, cancelled);
      if (!MayPass(piece.status())) return piece;
    }
    std::this_thread::sleep_for(kFetchRetry);
  }
  return Status(Code::kCancelled, "the run was cancelled");
}

}  // namespace warpline::agent
