// The fake driver's GPUs as the sampler looks them up: all of them, with NVML's UUIDs.

#include <cuda.h>

#include "tests/fakes/gpu_state.h"

// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  using warpline::fakes::kGpus;
  if (static_cast<size_t>(device) >= kGpus.size()) return CUDA_ERROR_INVALID_DEVICE;
  std::string hex = UuidOf(kGpus[device]).substr(sizeof "GPU");
  std::erase(hex, '-');
  for (size_t i = 0; i < sizeof uuid->bytes; ++i) {
    uuid->bytes[i] = static_cast<char>(std::strtol(hex.substr(2 * i, 2).c_str(), nullptr, 16));
  }
  return CUDA_SUCCESS;
}
