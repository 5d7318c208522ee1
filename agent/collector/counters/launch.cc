#include "agent/collector/counters/launch.h"

#include <algorithm>

#include "agent/collector/block_writer.h"

namespace warpline::collector {
namespace {

constexpr auto kLaunchCallIds = std::to_array<CUpti_CallbackId>({
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
});

template <typename Config>
Launch Describe(const CUpti_CallbackData& call, CUfunction function, const Config& config) {
  return {.context = call.context,
          .stream = MeantStream(call, config.hStream),
          .function = function,
          .name = BoundedText(call.symbolName),
          .shape = {.grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                    .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                    .dynamic_shared_bytes = config.sharedMemBytes}};
}

template <typename Params>
Launch Describe(const CUpti_CallbackData& call) {
  const auto& params = *static_cast<const Params*>(call.functionParams);
  if constexpr (requires { params.config; }) {
    return params.config != nullptr ? Describe(call, params.f, *params.config) : Launch{};
  } else {
    return Describe(call, params.f, params);
  }
}

}  // namespace

std::span<const CUpti_CallbackId> LaunchCallIds() { return kLaunchCallIds; }

// A call's per-thread twin has the same parameters.
Launch Launch::Of(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
      return Describe<cuLaunchKernel_params>(call);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
      return Describe<cuLaunchKernelEx_params>(call);
    default:
      return Describe<cuLaunchCooperativeKernel_params>(call);
  }
}

void Launch::ReadResources() {
  const auto read = [this](CUfunction_attribute attribute, uint32_t* value) {
    int number = 0;
    const CUresult result = profiler.FuncGetAttribute(&number, attribute, function);
    *value = number;
    return result == CUDA_SUCCESS;
  };
  // The runtime passes a CUkernel, which is of no context, where the driver's types say CUfunction.
  if (!read(CU_FUNC_ATTRIBUTE_NUM_REGS, &shape.registers_per_thread)) {
    profiler.KernelGetFunction(&function, reinterpret_cast<CUkernel>(function));
    read(CU_FUNC_ATTRIBUTE_NUM_REGS, &shape.registers_per_thread);
  }
  // A thread is given at least this many, and that is the number that a trace reports.
  shape.registers_per_thread = std::max(shape.registers_per_thread, 16U);
  read(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &shape.static_shared_bytes);
  read(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &shape.local_bytes_per_thread);
}

CUstream MeantStream(const CUpti_CallbackData& call, CUstream stream) {
  if (stream != nullptr) return stream;
  return BoundedText(call.functionName).ends_with("_ptsz") ? CU_STREAM_PER_THREAD
                                                           : CU_STREAM_LEGACY;
}

bool IsCapturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return profiler.StreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace warpline::collector
