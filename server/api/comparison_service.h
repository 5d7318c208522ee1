#pragma once

#include <list>
#include <mutex>

#include "server/access/visible_reports.h"
#include "server/analysis/compare/measure.h"
#include "server/api/router.h"
#include "server/library/report_library.h"

namespace warpline::server {

// Implements the calls of api.proto that read several reports.
class ComparisonService {
 public:
  ComparisonService(VisibleReports reports, ReportLibrary* library)
      : reports_(reports), library_(library) {}
  void AddTo(Router* router);

 private:
  using References = google::protobuf::RepeatedPtrField<std::string>;

  Result<v1::ListReportsResponse> FindReports(const Caller& caller,
                                              const v1::FindReportsRequest& request);
  Result<v1::Comparison> CompareReports(const Caller& caller,
                                        const v1::CompareReportsRequest& request);
  Result<v1::CheckReportsResponse> CheckReports(const Caller& caller,
                                                const v1::CheckReportsRequest& request);
  Result<v1::GetTrendResponse> GetTrend(const Caller& caller, const v1::GetTrendRequest& request);

  Result<Runs> MeasureAll(const Caller& caller, const References& references,
                          const MeasureOptions& options);
  Result<std::shared_ptr<const Measurements>> MeasureOne(const v1::Report& report,
                                                         const MeasureOptions& options);

  VisibleReports reports_;
  ReportLibrary* library_;

  // A baseline is read by check after check, and a comparison by page after page. Newest first.
  std::mutex mutex_;
  std::list<std::pair<std::string, std::shared_ptr<const Measurements>>> recent_;
};

}  // namespace warpline::server
