// The CUDA calls that the fake CUPTI knows.
#pragma once

#include <cupti.h>

#include <array>
#include <utility>

namespace warpline::fakes {

using CallKey = std::pair<CUpti_CallbackDomain, CUpti_CallbackId>;
constexpr auto kDriver = CUPTI_CB_DOMAIN_DRIVER_API;
constexpr auto kRuntime = CUPTI_CB_DOMAIN_RUNTIME_API;

#define RUNTIME(name) \
  { {kRuntime, CUPTI_RUNTIME_TRACE_CBID_##name}, #name }
#define DRIVER(name) \
  { {kDriver, CUPTI_DRIVER_TRACE_CBID_##name}, #name }
constexpr auto kCallNames = std::to_array<std::pair<CallKey, const char*>>({
    RUNTIME(cudaLaunchKernel_v7000),
    RUNTIME(cudaGraphLaunch_v10000),
    RUNTIME(cudaMemcpy_v3020),
    RUNTIME(cudaMemcpyPeer_v4000),
    RUNTIME(cudaMemset_v3020),
    RUNTIME(cudaMalloc_v3020),
    RUNTIME(cudaFree_v3020),
    RUNTIME(cudaEventRecord_v3020),
    RUNTIME(cudaStreamWaitEvent_v3020),
    RUNTIME(cudaEventSynchronize_v3020),
    RUNTIME(cudaStreamSynchronize_v3020),
    RUNTIME(cudaGetDevice_v3020),
    DRIVER(cuLaunchKernel),
    DRIVER(cuGraphLaunch),
    DRIVER(cuEventRecord),
    DRIVER(cuStreamWaitEvent),
    DRIVER(cuEventSynchronize),
    DRIVER(cuStreamSynchronize),
    DRIVER(cuMemcpyDtoHAsync_v2_ptsz),
    DRIVER(cuMemCreate),
    DRIVER(cuMemMap),
    DRIVER(cuMemRelease),
    DRIVER(cuMemUnmap),
    DRIVER(cuProfilerStart),
    DRIVER(cuProfilerStop),
});
#undef RUNTIME
#undef DRIVER

inline const char* NameOf(CallKey call) {
  for (const auto& [key, name] : kCallNames) {
    if (key == call) return name;
  }
  return nullptr;
}

}  // namespace warpline::fakes
