#pragma once

#include <vector>

#include "agent/cpu/observation.h"
#include "agent/cpu/perf_events.h"

namespace warpline::agent {

// Adds up one thread's counters. The kernel gives its own when the thread ends, CPU by CPU.
class ThreadTally {
 public:
  void Add(const PerfEvents& events, const PerfRecord::Count& count);
  void AddSwitch() { ++switches_; }
  void AddMigration() { ++migrations_; }

  // One for each of the plan's counters. `lossy` says that records may have been lost.
  std::vector<Observation::Count> Totals(const PerfEvents& events, const ThreadLabel& thread,
                                         bool lossy) const;

 private:
  struct Sum {
    size_t cpus = 0;
    uint64_t value = 0;
    uint64_t enabled_ns = 0;
    uint64_t running_ns = 0;
  };

  std::vector<Sum> sums_;
  uint64_t switches_ = 0;
  uint64_t migrations_ = 0;
};

}  // namespace warpline::agent
