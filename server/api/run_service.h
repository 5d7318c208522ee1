#pragma once

#include "server/api/router.h"
#include "server/runs/group_runs.h"
#include "server/runs/metric_lists.h"
#include "server/runs/run_queue.h"
#include "server/watches/watch_list.h"

namespace warpline::server {

// Implements the calls about hosts and runs, of people and of agents.
class RunService {
 public:
  struct Parts {
    Catalog* catalog;
    Fleet* fleet;
    WatchList* watches;
    RunFiles* files;
    RunQueue* queue;
    GroupRuns* groups;
  };

  explicit RunService(Parts parts) : parts_(parts), metrics_(parts.fleet) {}
  void AddTo(Router* router);

 private:
  Result<v1::ListHostsResponse> ListHosts(const Caller& caller,
                                          const v1::ListHostsRequest& request);
  Result<v1::HostInfo> CheckHost(const Caller& caller, const v1::CheckHostRequest& request,
                                 AuditNote* note);
  Result<v1::ListMetricsResponse> ListMetrics(const Caller& caller,
                                              const v1::ListMetricsRequest& request);
  Result<v1::HostHistory> GetHostHistory(const Caller& caller,
                                         const v1::GetHostHistoryRequest& request);

  Result<v1::Run> StartRun(const Caller& caller, const v1::StartRunRequest& request,
                           AuditNote* note);
  Result<v1::Run> StartGroup(const Caller& caller, const v1::StartRunRequest& request,
                             AuditNote* note);
  Result<v1::WatchRunResponse> WatchRun(const Caller& caller, const v1::WatchRunRequest& request);
  Result<v1::ListRunsResponse> ListRuns(const Caller& caller, const v1::ListRunsRequest& request);
  Result<v1::Run> CancelRun(const Caller& caller, const v1::CancelRunRequest& request,
                            AuditNote* note);

  Result<v1::OpenRunResponse> OpenRun(const Caller& caller, const v1::OpenRunRequest& request,
                                      AuditNote* note);
  Result<v1::FetchSentResponse> FetchSent(const Caller& caller,
                                          const v1::FetchSentRequest& request);
  Result<v1::AppendResponse> Append(const Caller& caller, const v1::AppendRequest& request);
  Result<v1::FinishRunResponse> FinishRun(const Caller& caller,
                                          const v1::FinishRunRequest& request);
  Result<v1::ReadClockResponse> ReadClock(const Caller& caller,
                                          const v1::ReadClockRequest& request);

  // One outside the caller's scope does not exist.
  Result<v1::Run> FindRun(const Caller& caller, const std::string& id) const;

  Parts parts_;
  MetricLists metrics_;
};

}  // namespace warpline::server
