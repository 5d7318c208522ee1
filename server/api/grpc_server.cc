#include "server/api/grpc_server.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "common/channel.h"
#include "server/api/agent_service.h"
#include "server/api/grpc_credentials.h"
#include "server/api/grpc_glue.h"
#include "warpline/v1/api.grpc.pb.h"

namespace warpline::server {
namespace {

class PublicService : public v1::Warpline::Service {
 public:
  explicit PublicService(const Router* router) : router_(router) {}

  WL_ROUTED(GetIdentity, Identity)
  WL_ROUTED(CreateToken, Token)
  WL_ROUTED(CreateSignInToken, Token)
  WL_ROUTED(ListTokens, ListTokensResponse)
  WL_ROUTED(RevokeTokens, RevokeTokensResponse)
  WL_ROUTED(ListAudit, ListAuditResponse)
  WL_ROUTED(RemoveHost, Host)
  WL_ROUTED(ListHosts, ListHostsResponse)
  WL_ROUTED(CheckHost, HostInfo)
  WL_ROUTED(ListMetrics, ListMetricsResponse)
  WL_ROUTED(ListProcesses, ProcessList)
  WL_ROUTED(GetHostHistory, HostHistory)
  WL_ROUTED(CreateWatch, Watch)
  WL_ROUTED(ListWatches, ListWatchesResponse)
  WL_ROUTED(DeleteWatch, Watch)
  WL_ROUTED(StartRun, Run)
  WL_ROUTED(WatchRun, WatchRunResponse)
  WL_ROUTED(ListRuns, ListRunsResponse)
  WL_ROUTED(CancelRun, Run)
  WL_ROUTED(ListReports, ListReportsResponse)
  WL_ROUTED(ListFilterChoices, FilterChoices)
  WL_ROUTED(GetReport, Report)
  WL_ROUTED(UpdateReport, Report)
  WL_ROUTED(GetStats, Table)
  WL_ROUTED(Diagnose, Diagnosis)
  WL_ROUTED(GetPipeline, PipelineDetails)
  WL_ROUTED(GetShader, ShaderText)
  WL_ROUTED(ListKernels, ListKernelsResponse)
  WL_ROUTED(GetKernel, KernelAnalysis)
  WL_ROUTED(GetFlame, Flame)
  WL_ROUTED(GetMemory, Memory)
  WL_ROUTED(GetFrames, Frames)
  WL_ROUTED(DeleteReport, Report)
  WL_ROUTED(DownloadReport, DownloadReportResponse)
  WL_ROUTED(ExportReport, ExportReportResponse)
  WL_ROUTED(QueryReport, QueryResult)
  WL_ROUTED(GetQuerySchema, QuerySchema)
  WL_ROUTED(Upload, UploadResponse)
  WL_ROUTED(ImportReport, Report)
  WL_ROUTED(MergeReports, Report)
  WL_ROUTED(FindReports, ListReportsResponse)
  WL_ROUTED(CompareReports, Comparison)
  WL_ROUTED(CheckReports, CheckReportsResponse)
  WL_ROUTED(GetTrend, GetTrendResponse)
  WL_ROUTED(GetTop, Top)
  WL_ROUTED(GetTimeline, Timeline)
  WL_ROUTED(GetTimelineWindow, TimelineWindow)
  WL_ROUTED(GetEvent, EventDetails)
  WL_ROUTED(SearchEvents, SearchEventsResponse)
  WL_ROUTED(ListEvents, ListEventsResponse)
  WL_ROUTED(SummarizeSelection, Table)

 private:
  const Router* router_;
};

void ApplyLimits(const Limits& limits, grpc::ServerBuilder* builder) {
  constexpr int kHandshakeMs = 30'000;
  // To poll, and to refuse the calls that are past the limit.
  constexpr int kSpareThreads = 64;
  builder->AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMs);
  if (limits.idle_ns != 0) {
    const int64_t idle_ms = std::clamp<int64_t>(limits.idle_ns / kMillisecond, 1, INT_MAX);
    builder->AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, static_cast<int>(idle_ms));
  }
  if (limits.calls != 0) {
    builder->SetResourceQuota(
        grpc::ResourceQuota().SetMaxThreads(static_cast<int>(limits.calls) + kSpareThreads));
  }
}

class AdoptingServer : public GrpcServer {
 public:
  AdoptingServer(const Router* router, std::unique_ptr<grpc::Service> agent_service,
                 const Limits& limits, const Certificates* certificates)
      : public_service_(router), agent_service_(std::move(agent_service)) {
    grpc::ServerBuilder builder;
    builder.RegisterService(&public_service_).RegisterService(agent_service_.get());
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kKeepaliveMs / 2);
    ApplyLimits(limits, &builder);

    constexpr auto kFromFd =
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD;
    plain_ = builder.experimental().AddExternalConnectionAcceptor(
        kFromFd, grpc::InsecureServerCredentials());
    if (certificates != nullptr) {
      secure_ = builder.experimental().AddExternalConnectionAcceptor(
          kFromFd, CurrentTlsCredentials(certificates));
    }
    server_ = builder.BuildAndStart();
  }

  ~AdoptingServer() override {
    if (server_) AdoptingServer::Close({});
  }

  void Close(std::chrono::milliseconds patience) override {
    server_->Shutdown(std::chrono::system_clock::now() + patience);
  }

  bool started() const { return server_ != nullptr; }

  void Adopt(int fd, bool tls) override {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = fd;
    (tls ? secure_ : plain_)->HandleNewConnection(&connection);
  }

 private:
  PublicService public_service_;
  std::unique_ptr<grpc::Service> agent_service_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> plain_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> secure_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

Result<std::unique_ptr<GrpcServer>> GrpcServer::Start(const Router* router, Fleet* fleet,
                                                      RunQueue* queue, SharedClock* clock,
                                                      const Limits& limits,
                                                      const Certificates* certificates) {
  auto server = std::make_unique<AdoptingServer>(
      router, NewAgentService(router, fleet, queue, clock), limits, certificates);
  if (!server->started()) return Status(Code::kInternal, "cannot start gRPC");
  return std::unique_ptr<GrpcServer>(std::move(server));
}

}  // namespace warpline::server
