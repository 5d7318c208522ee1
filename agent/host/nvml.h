#pragma once

#include <string>
#include <vector>

#include "warpline/v1/report.pb.h"

namespace warpline::agent {

// What NVIDIA's management library says about the driver and the GPUs.
struct NvmlFacts {
  enum class State { kNoLibrary, kNoDriver, kNoPermission, kVersionMismatch, kFailed, kOk };

  static NvmlFacts Read();

  State state = State::kNoLibrary;
  std::string driver_version;
  // The newest CUDA that the driver runs: 13000 for 13.0.
  int cuda_version = 0;
  std::vector<v1::Gpu> gpus;
};

}  // namespace warpline::agent
