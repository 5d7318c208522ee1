#pragma once

#include "agent/collector/counters/gpu_claim.h"
#include "agent/collector/counters/launch.h"
#include "agent/collector/counters/pc_sampler.h"
#include "agent/collector/counters/range_profiler.h"

namespace warpline::collector {

// Measures one context's launches with the instrument that the run's mode names. It holds the
// counters from one launch to the next, because taking them costs about as much as a measurement.
//
// Begin, End and Release need the context to themselves: nothing else may launch in it meanwhile.
class Meter {
 public:
  // End must follow if this returns true, and the agent's line is taken until then.
  bool Begin(AgentLine* agent, const Launch& launch, uint64_t index);
  void End(AgentLine* agent, SourceMap* sources, bool launched);
  void Release(AgentLine* agent);

  // For a forked child.
  void DropClaim() { claim_.Drop(); }

  // Any thread may call these two.
  bool holds_counters() const { return holds_counters_; }
  int64_t last_used_ns() const { return last_used_ns_; }

 private:
  bool StartWhenFree(AgentLine* agent, CUcontext context, uint32_t device);
  bool Start(AgentLine* agent, CUcontext context, uint32_t device);
  void Finish(AgentLine* agent, bool succeeded);

  std::atomic<bool> holds_counters_ = false;
  std::atomic<int64_t> last_used_ns_ = 0;
  bool waited_in_vain_ = false;
  GpuClaim claim_;
  RangeProfiler counters_;
  PcSampler sampler_;
};

}  // namespace warpline::collector
