// As much of a libcuda.so.1 as the counter probe and an attaching collector call.

#include <cuda.h>

#include <atomic>
#include <cstdlib>
#include <string>

#include "tests/fakes/machine.h"

namespace {

std::atomic<bool> driver_started;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  const std::string visible = warpline::fakes::Setting("CUDA_VISIBLE_DEVICES", "0");
  const bool sees_one =
      visible.starts_with('0') || visible.starts_with('1') || visible.starts_with("GPU-");
  driver_started = sees_one;
  return sees_one ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int* count) {
  *count = warpline::fakes::kGpus.size();
  return driver_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  static int primary = 0;
  *context = reinterpret_cast<CUcontext>(&primary);
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
