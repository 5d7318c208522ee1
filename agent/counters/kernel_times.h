#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/status.h"
#include "warpline/v1/report.pb.h"

namespace warpline::agent {

struct LaunchTime {
  // Rises with the order in which a process made its calls.
  uint64_t link = 0;
  int64_t ns = 0;
};

// Of a shape in a process. Later ones add only to its time.
constexpr size_t kMaxKeptLaunches = 100'000;

// The traced launches of one kernel in one shape.
struct ShapeTime {
  uint32_t label = 0;
  v1::KernelLaunch launch;
  int64_t ns = 0;
  // By process. Launches from a CUDA graph are not among them.
  std::map<uint32_t, std::vector<LaunchTime>> direct_launches;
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
