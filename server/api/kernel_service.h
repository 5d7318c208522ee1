#pragma once

#include "server/access/visible_reports.h"
#include "server/api/router.h"
#include "server/library/report_library.h"

namespace warpline::server {

// Implements the calls of api.proto that look inside kernels.
class KernelService {
 public:
  KernelService(VisibleReports reports, ReportLibrary* library)
      : reports_(reports), library_(library) {}
  void AddTo(Router* router);

 private:
  Result<v1::ListKernelsResponse> ListKernels(const Caller& caller,
                                              const v1::ListKernelsRequest& request);
  Result<v1::KernelAnalysis> GetKernel(const Caller& caller, const v1::GetKernelRequest& request);

  // Holds the trace only while `use` runs, as the library asks of those who open another next.
  Status WithTrace(const Caller& caller, const std::string& reference,
                   const std::function<Status(const Trace&)>& use);

  VisibleReports reports_;
  ReportLibrary* library_;
};

}  // namespace warpline::server
