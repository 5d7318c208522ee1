// The part of the fake libcuda.so.1 that a counter run calls around a launch.

#include <cuda.h>

#include <atomic>
#include <cstdlib>
#include <utility>

#include "tests/fakes/driver_hooks.h"

namespace {

using warpline::fakes::Stream;

std::atomic<int> open_captures;
int loaded_function;
void (*before_sync)();

CUresult SetCapturing(CUstream stream, bool capturing) {
  reinterpret_cast<Stream*>(stream)->capturing = capturing;
  open_captures += capturing ? 1 : -1;
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

// The next synchronisation ends only when `work` has.
void FakeDelaySync(void (*work)()) { before_sync = work; }

// The real one would break the capture.
CUresult cuCtxSynchronize() {
  if (open_captures > 0) std::abort();
  if (before_sync != nullptr) std::exchange(before_sync, nullptr)();
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return SetCapturing(stream, true);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* /*graph*/) {
  return SetCapturing(stream, false);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = reinterpret_cast<Stream*>(stream)->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                         : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

// Named by a label, because the headers rename it in some versions.
CUresult DeviceGetUuid(CUuuid* uuid, CUdevice device) __asm__("cuDeviceGetUuid");
CUresult DeviceGetUuid(CUuuid* uuid, CUdevice device) {
  *uuid = {{static_cast<char>(device)}};
  return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel /*kernel*/) {
  *function = reinterpret_cast<CUfunction>(&loaded_function);
  return CUDA_SUCCESS;
}

// As with the real one, the handle that a launch carries is no function's.
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (function != reinterpret_cast<CUfunction>(&loaded_function)) return CUDA_ERROR_INVALID_HANDLE;
  *value = 24;
  if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) *value = 40;
  if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) *value = 256;
  return CUDA_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
