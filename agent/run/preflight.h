#pragma once

#include <string>
#include <vector>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

// The parts of a run that this host can collect.
struct Collection {
  bool cuda = false;
  bool nvtx = false;
  bool osrt = false;
  bool backtrace = false;
  // With `osrt`, shorter calls are left out.
  int64_t os_call_threshold_ns = 20'000;
  // Of the metrics that a counter run names itself.
  std::vector<v1::MetricInfo> metrics;
  // One for each part that is skipped.
  std::vector<std::string> warnings;
};

// Fails if an essential part is refused. CUDA is essential on a host that has a GPU, and when
// nothing else was asked for or the capture hangs on cudaProfilerStart. Counters always are.
Result<Collection> PlanCollection(const v1::RunSpec& spec, const v1::HostInfo& host);

}  // namespace warpline::agent
