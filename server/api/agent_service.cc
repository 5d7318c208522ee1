#include "server/api/agent_service.h"

#include <deque>

#include "common/history_limits.h"
#include "common/text.h"
#include "server/api/grpc_glue.h"
#include "server/runs/shared_clock.h"
#include "warpline/v1/agent.grpc.pb.h"

namespace warpline::server {
namespace {

constexpr size_t kMaxHostInfoBytes = size_t{256} << 10;
// A GPU of today has about half a MiB.
constexpr size_t kMaxMetricListBytes = size_t{3} << 20;
static_assert(kMaxHistoryBytes <= kMaxMetricListBytes);

// One agent's stream. It deletes itself when gRPC is done with it.
class AgentStream : public grpc::ServerBidiReactor<v1::AgentMessage, v1::Order>, public AgentLine {
 public:
  AgentStream(Credentials credentials, const Router* router, Fleet* fleet, RunQueue* queue)
      : credentials_(std::move(credentials)), router_(router), fleet_(fleet), queue_(queue) {
    if (const Result<Caller> caller = Admit(); caller.ok()) {
      host_ = caller->name;
      token_id_ = caller->token_id;
      ReadNext();
    } else {
      AgentStream::Close(caller.status());
    }
  }

  std::string TokenId() const override { return token_id_; }

  void Send(const v1::Order& order) override {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    outgoing_.push_back(order);
    if (outgoing_.size() == 1) StartWrite(&outgoing_.front());
  }

  void Close(const Status& reason) override {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(closed_, true)) Finish(ToGrpc(reason));
  }

 private:
  Result<Caller> Admit() const { return router_->Admit(credentials_, "Connect", v1::ROLE_AGENT); }

  void ReadNext() {
    const std::lock_guard lock(mutex_);
    if (!closed_) StartRead(&incoming_);
  }

  Status Greet(const v1::Hello& hello) {
    if (!hello.host().empty() && hello.host() != host_) {
      return Error(Code::kPermissionDenied, "the token was made for the host {}", host_);
    }
    if (hello.spool_id().empty()) return {Code::kInvalidArgument, "an agent must begin with Hello"};
    // Until now a revocation would not have found this stream, however long it stayed silent.
    RETURN_IF_ERROR(Admit().status());
    greeted_ = true;
    return queue_->Connect(host_, hello, this);
  }

  Status Handle(const v1::AgentMessage& message) {
    const size_t listed = message.check_result().metrics().ByteSizeLong() +
                          message.check_result().history().ByteSizeLong();
    if (message.ByteSizeLong() - listed > kMaxHostInfoBytes || listed > kMaxMetricListBytes) {
      return {Code::kInvalidArgument, "the agent's message is too large"};
    }
    if (!greeted_) return Greet(message.hello());
    if (message.has_heartbeat()) fleet_->OnHeartbeat(host_, message.heartbeat());
    if (message.has_check_result()) fleet_->OnCheckResult(host_, message.check_result());
    return {};
  }

  void OnReadDone(bool ok) override {
    const Status status = ok ? Handle(incoming_) : Status();
    if (ok && status.ok()) return ReadNext();
    Close(status);
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Close({});
    const std::lock_guard lock(mutex_);
    outgoing_.pop_front();
    if (!closed_ && !outgoing_.empty()) StartWrite(&outgoing_.front());
  }

  void OnDone() override {
    fleet_->Disconnect(host_, this);
    delete this;
  }

  Credentials credentials_;
  const Router* router_;
  Fleet* fleet_;
  RunQueue* queue_;
  std::string host_;
  std::string token_id_;
  bool greeted_ = false;
  v1::AgentMessage incoming_;

  std::mutex mutex_;
  // The first is being written.
  std::deque<v1::Order> outgoing_;
  bool closed_ = false;
};

class AgentService : public v1::AgentLink::WithCallbackMethod_Connect<v1::AgentLink::Service> {
 public:
  AgentService(const Router* router, Fleet* fleet, RunQueue* queue)
      : router_(router), fleet_(fleet), queue_(queue) {}

  grpc::ServerBidiReactor<v1::AgentMessage, v1::Order>* Connect(
      grpc::CallbackServerContext* context) override {
    return new AgentStream(CredentialsOf(*context), router_, fleet_, queue_);
  }

  WL_ROUTED(Join, JoinResponse)
  WL_ROUTED(OpenRun, OpenRunResponse)
  WL_ROUTED(FetchSent, FetchSentResponse)
  WL_ROUTED(Append, AppendResponse)
  WL_ROUTED(FinishRun, FinishRunResponse)

  // Timed around the router, so that looking up the token does not count as travel.
  grpc::Status ReadClock(grpc::ServerContext* context, const v1::ReadClockRequest* request,
                         v1::ReadClockResponse* response) override {
    const int64_t received_ns = SharedClockNs();
    const Status status = router_->Call(CredentialsOf(*context), *request, response);
    response->set_received_ns(received_ns);
    response->set_sent_ns(SharedClockNs());
    return ToGrpc(status);
  }

 private:
  const Router* router_;
  Fleet* fleet_;
  RunQueue* queue_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewAgentService(const Router* router, Fleet* fleet,
                                               RunQueue* queue) {
  return std::make_unique<AgentService>(router, fleet, queue);
}

}  // namespace warpline::server
