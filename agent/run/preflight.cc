#include "agent/run/preflight.h"

#include <cuda.h>

#include "agent/collector/counter_protocol.h"
#include "agent/host/inspect.h"
#include "common/counter_spec.h"
#include "common/cpu_spec.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

static_assert(kMaxRunMetrics <= wire::kMaxMetrics);
static_assert(kMaxRunMetricBytes <= sizeof(wire::CounterOptions::metrics));
static_assert(kMaxKernelFilterBytes < sizeof(wire::CounterOptions::nvtx_range));

Status PlanCounters(const v1::HostInfo& host, Collection* collection) {
  if constexpr (CUDA_VERSION < 12060) {
    return {Code::kFailedPrecondition,
            "cannot measure kernels. This agent was built with a CUDA Toolkit before 12.6."};
  }
  const v1::Check check = FindCheck(host, "gpu_counters");
  if (IsRefused(check)) {
    return Error(Code::kFailedPrecondition, "cannot measure kernels. {} {}", check.detail(),
                 check.fix());
  }
  if (check.status() != v1::CHECK_STATUS_OK) {
    collection->warnings.push_back(Format("The GPU's counters may be refused. {}", check.detail()));
  }
  return {};
}

Status PlanCuda(const v1::RunSpec& spec, const v1::HostInfo& host, Collection* collection) {
  const v1::Check check = FindCheck(host, "gpu_trace");
  if (check.status() == v1::CHECK_STATUS_OK) return {};
  if (!IsRefused(check)) {
    collection->warnings.push_back(Format("{} {}", check.detail(), check.fix()));
    return {};
  }
  const bool has_driver =
      !host.driver_version().empty() || check.status() == v1::CHECK_STATUS_DENIED;
  if (has_driver || !(collection->nvtx || collection->osrt) || spec.capture_profiler_api()) {
    return Error(Code::kFailedPrecondition, "cannot trace CUDA. {} {}", check.detail(),
                 check.fix());
  }
  collection->cuda = false;
  collection->warnings.push_back(Format("{} CUDA tracing is skipped.", check.detail()));
  return {};
}

}  // namespace

Result<Collection> PlanCollection(const v1::RunSpec& spec, const v1::HostInfo& host) {
  RETURN_IF_ERROR(ValidateCounters(spec));
  RETURN_IF_ERROR(ValidateCpuOptions(spec));
  Collection collection;
  collection.cuda = collection.nvtx = spec.trace().empty();
  std::vector<std::string> unsupported;
  for (const std::string& part : spec.trace()) {
    if (part == "cuda") {
      collection.cuda = true;
    } else if (part == "nvtx") {
      collection.nvtx = true;
    } else if (part == "osrt") {
      collection.osrt = true;
    } else {
      unsupported.push_back(part);
    }
  }
  if (spec.os_call_threshold_ns() > 0)
    collection.os_call_threshold_ns = spec.os_call_threshold_ns();
  const bool traces_host = collection.nvtx || collection.osrt;
  if (!collection.cuda && (!traces_host || spec.capture_profiler_api())) {
    return Status(Code::kInvalidArgument,
                  traces_host ? "a capture between cudaProfilerStart and Stop needs --trace cuda"
                              : "nothing to trace: this agent traces cuda, nvtx and osrt");
  }
  if (spec.has_counters()) {
    RETURN_IF_ERROR(PlanCounters(host, &collection));
  }
  if (collection.cuda) {
    RETURN_IF_ERROR(PlanCuda(spec, host, &collection));
  }
  collection.backtrace = spec.backtrace() && collection.cuda;
  if (spec.backtrace() && !collection.cuda) {
    collection.warnings.emplace_back("--backtrace is skipped, because CUDA is not traced.");
  }
  if (!unsupported.empty()) {
    collection.warnings.push_back(
        Format("This agent traces cuda, nvtx and osrt, so it skips {}.", Join(unsupported, ", ")));
  }
  if (spec.sample_cpu()) {
    const v1::Check check = FindCheck(host, "cpu_sampling");
    collection.warnings.push_back(
        IsRefused(check) ? Format("CPU sampling is skipped. {} {}", check.detail(), check.fix())
                         : "This agent does not sample CPUs, so sampling is skipped.");
  }
  return collection;
}

}  // namespace warpline::agent
