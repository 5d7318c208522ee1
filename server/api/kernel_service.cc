#include "server/api/kernel_service.h"

#include "server/analysis/kernels/analyze.h"
#include "server/analysis/kernels/baseline.h"
#include "server/api/paging.h"

namespace warpline::server {

void KernelService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &KernelService::ListKernels);
  router->Add(v1::ROLE_VIEWER, this, &KernelService::GetKernel);
}

Status KernelService::WithTrace(const Caller& caller, const std::string& reference,
                                const std::function<Status(const Trace&)>& use) {
  ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, reference));
  ASSIGN_OR_RETURN(const auto trace, library_->Open(report.id()));
  return use(*trace);
}

Result<v1::ListKernelsResponse> KernelService::ListKernels(const Caller& caller,
                                                           const v1::ListKernelsRequest& request) {
  ASSIGN_OR_RETURN(const ListRange range, RangeOf(request.page()));
  const kernels::RowRange rows = {static_cast<size_t>(range.after), range.max_items,
                                  range.max_bytes};
  v1::ListKernelsResponse response;
  RETURN_IF_ERROR(WithTrace(caller, request.report(), [&](const Trace& trace) -> Status {
    ASSIGN_OR_RETURN(response, kernels::ListKernels(trace, request, rows));
    return {};
  }));
  const int64_t next = range.after + response.kernels_size();
  response.set_next_page(PageToken(next < response.total() ? next : 0));
  if (request.baseline().empty()) return response;
  RETURN_IF_ERROR(WithTrace(caller, request.baseline(), [&](const Trace& baseline) {
    kernels::AddBaseline(baseline, &response);
    return Status();
  }));
  return response;
}

Result<v1::KernelAnalysis> KernelService::GetKernel(const Caller& caller,
                                                    const v1::GetKernelRequest& request) {
  v1::KernelAnalysis analysis;
  RETURN_IF_ERROR(WithTrace(caller, request.report(), [&](const Trace& trace) -> Status {
    ASSIGN_OR_RETURN(analysis, kernels::AnalyzeKernel(trace, request));
    return {};
  }));
  if (request.baseline().empty() && !request.has_baseline_kernel()) return analysis;
  const std::optional<uint32_t> kernel =
      request.has_baseline_kernel() ? std::optional(request.baseline_kernel()) : std::nullopt;
  // A kernel alone is one of the same report.
  const std::string& reference = request.baseline().empty() ? request.report() : request.baseline();
  RETURN_IF_ERROR(WithTrace(caller, reference, [&](const Trace& baseline) {
    return kernels::AddBaseline(baseline, kernel, &analysis);
  }));
  return analysis;
}

}  // namespace warpline::server
