// As much of a libcuda.so.1 as the counter probe calls.

#include <cuda.h>

#include <cstdlib>
#include <string>

#include "tests/fakes/machine.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  const std::string visible = warpline::fakes::Setting("CUDA_VISIBLE_DEVICES", "0");
  const bool sees_one =
      visible.starts_with('0') || visible.starts_with('1') || visible.starts_with("GPU-");
  return sees_one ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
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
