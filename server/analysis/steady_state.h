#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/trace/trace.h"

namespace warpline::server {

struct Step {
  // When it was launched.
  TimeWindow host;
  // From the end of the GPU work of the step before it to the end of its own.
  TimeWindow gpu;
};

// The time in which a program repeats itself, without its start-up and wind-down.
struct SteadyState {
  // The NVTX range that marks a step, as RangeSet::Find takes it. Empty if there is none.
  std::string range;
  // At least one. Each starts where the one before it ends.
  std::vector<Step> steps;
  size_t warm_up_steps = 0;
  // All the steps' GPU time.
  TimeWindow window;
};

// Follows the process and GPU that worked longest, and only what was launched `within`.
// docs/diagnosis.md gives the rules.
std::optional<SteadyState> FindSteadyState(const Trace& trace,
                                           const TimeWindow& within = {0, kMaxTimeNs});

}  // namespace warpline::server
