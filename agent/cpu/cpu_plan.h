#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace warpline::agent {

// What to record of a program's threads.
struct CpuPlan {
  bool empty() const { return !samples() && counters.empty(); }
  bool samples() const { return period_ns > 0; }

  // The CPU time between a thread's samples; 0 for no samples and no thread states.
  int64_t period_ns = 0;
  // Names that FindCpuEvent knows.
  std::vector<std::string> counters;
  // Processes that are already running, in place of the program that is started next.
  std::vector<pid_t> running;
};

}  // namespace warpline::agent
