#pragma once

#include "agent/collector/counters/agent_line.h"
#include "agent/collector/counters/hash_table.h"
#include "agent/collector/counters/launch.h"

namespace warpline::collector {

// Chooses the launches to measure, as CounterOptions describes. One thread at a time may use it.
class Selector {
 public:
  // If `can_measure` is false, a launch that would have been chosen is counted as missed.
  bool Choose(AgentLine* agent, Launch* launch, bool can_measure);
  bool exhausted(const AgentLine& agent) const {
    return agent.broken() || taken_ == agent.options().launch_count;
  }

 private:
  struct Kernel {
    bool asked;
    wire::Verdict verdict;
  };

  bool PassesVerdict(AgentLine* agent, Launch* launch);

  HashTable<Kernel, size_t{1} << 15> kernels_;
  // How many launches of each kernel and shape were taken or missed.
  HashTable<uint32_t, size_t{1} << 16> shapes_;
  uint64_t skipped_ = 0;
  uint32_t taken_ = 0;
};

}  // namespace warpline::collector
