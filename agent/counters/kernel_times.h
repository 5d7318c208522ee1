#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/status.h"
#include "warpline/v1/report.pb.h"

namespace warpline::agent {

// The traced launches of one kernel in one shape.
struct ShapeTime {
  uint32_t label = 0;
  v1::KernelLaunch launch;
  int64_t ns = 0;
  // By process. Launches from a CUDA graph are not counted here.
  std::map<uint32_t, uint64_t> direct_launches;
};

struct KernelTime {
  // Mangled.
  std::string name;
  int64_t ns = 0;
  std::vector<ShapeTime> shapes;
};

// Reads a report that this agent is writing, and gives its kernels, the longest first. With an
// `nvtx_range`, only what a process launched while it had such a range open counts.
Result<std::vector<KernelTime>> ReadKernelTimes(const std::string& report,
                                                const std::string& nvtx_range);

}  // namespace warpline::agent
