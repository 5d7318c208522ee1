#pragma once

#include "server/api/paging.h"
#include "server/api/router.h"
#include "server/runs/run_queue.h"

namespace warpline::server {

// Implements the unary calls of api.proto and agent.proto, free of gRPC and HTTP.
class Service {
 public:
  struct Parts {
    Catalog* catalog;
    BlobStore* blobs;
    ReportLibrary* library;
    Fleet* fleet;
    RunFiles* files;
    RunQueue* queue;
    Authenticator* authenticator;
  };

  Service(Parts parts, std::string public_url)
      : parts_(parts), public_url_(std::move(public_url)) {}
  void AddTo(Router* router);

 private:
  Result<v1::Identity> GetIdentity(const Caller& caller, const v1::GetIdentityRequest& request);
  Result<v1::Token> CreateToken(const Caller& caller, const v1::CreateTokenRequest& request);
  Result<v1::Token> CreateSignInToken(const Caller& caller,
                                      const v1::CreateSignInTokenRequest& request);

  Result<v1::ListHostsResponse> ListHosts(const Caller& caller,
                                          const v1::ListHostsRequest& request);
  Result<v1::HostInfo> CheckHost(const Caller& caller, const v1::CheckHostRequest& request);

  Result<v1::Run> StartRun(const Caller& caller, const v1::StartRunRequest& request);
  Result<v1::WatchRunResponse> WatchRun(const Caller& caller, const v1::WatchRunRequest& request);
  Result<v1::ListRunsResponse> ListRuns(const Caller& caller, const v1::ListRunsRequest& request);
  Result<v1::Run> CancelRun(const Caller& caller, const v1::CancelRunRequest& request);

  Result<v1::ListReportsResponse> ListReports(const Caller& caller,
                                              const v1::ListReportsRequest& request);
  Result<v1::Report> GetReport(const Caller& caller, const v1::GetReportRequest& request);
  Result<v1::FilterChoices> ListFilterChoices(const Caller& caller,
                                              const v1::ListFilterChoicesRequest& request);
  Result<v1::Report> UpdateReport(const Caller& caller, const v1::UpdateReportRequest& request);
  Result<v1::Table> GetStats(const Caller& caller, const v1::GetStatsRequest& request);
  Result<v1::Diagnosis> Diagnose(const Caller& caller, const v1::DiagnoseRequest& request);
  Result<v1::Report> DeleteReport(const Caller& caller, const v1::DeleteReportRequest& request);
  Result<v1::DownloadReportResponse> DownloadReport(const Caller& caller,
                                                    const v1::DownloadReportRequest& request);
  Result<v1::UploadResponse> Upload(const Caller& caller, const v1::UploadRequest& request);
  Result<v1::Report> ImportReport(const Caller& caller, const v1::ImportReportRequest& request);

  Result<v1::AppendResponse> Append(const Caller& caller, const v1::AppendRequest& request);
  Result<v1::FinishRunResponse> FinishRun(const Caller& caller,
                                          const v1::FinishRunRequest& request);

  Result<v1::Token> Issue(const TokenRecord& record) const;
  Status CheckUpload(const std::string& id) const;
  Status IndexSomeKernelNames() const;

  Parts parts_;
  std::string public_url_;
  StatsPager stats_pager_;
};

}  // namespace warpline::server
