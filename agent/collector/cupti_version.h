// Which versions of CUPTI work with the collector and with which drivers.
#pragma once

#include <cstdint>

namespace warpline {

// The CUDA release of a cuptiGetVersion number, or 0 if the collector cannot read its records.
// The number counts up from 18 (CUDA 11.8 and 12.0) and is 130000 from CUDA 13.0.
constexpr int CudaMajorOfCupti(uint32_t version) {
  if (version >= 18 && version < 100) return 12;
  return version / 10000 == 13 ? 13 : 0;
}

// `driver_cuda_version` is as cuDriverGetVersion gives it: 13000 for CUDA 13.0.
constexpr bool DriverRunsCupti(int driver_cuda_version, uint32_t cupti_version) {
  return driver_cuda_version / 1000 >= CudaMajorOfCupti(cupti_version);
}

// Those whose cuptiFinalize the GPU tests have shown to be safe, as departure.h uses it: CUDA 12.8
// and 13.0 Update 1.
constexpr bool CuptiCanDetach(uint32_t version) { return version == 26 || version == 130001; }

// Before 13.0 Update 1, switching kernel tracing off can deadlock with another thread's launch.
constexpr bool CuptiDisablesWhileLaunching(uint32_t version) { return version >= 130001; }

}  // namespace warpline
