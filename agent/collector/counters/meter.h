#pragma once

#include "agent/collector/counters/launch.h"
#include "agent/collector/counters/pc_sampler.h"
#include "agent/collector/counters/range_profiler.h"

namespace warpline::collector {

// Measures launches with the instrument that the run's mode names. It holds one context's counters
// from one launch to the next, because taking them costs about as much as a measurement.
//
// One thread at a time may use it, and no other may launch between Begin and End.
class Meter {
 public:
  // End must follow if this returns true.
  bool Begin(AgentLine* agent, const Launch& launch, uint64_t index);
  void End(AgentLine* agent, bool launched);
  void Release();

  // Any thread may call these three.
  CUcontext held_context() const { return context_; }
  int64_t last_used_ns() const { return last_used_ns_; }
  void AddModule(const CUpti_ModuleResourceData& module) { sampler_.sources().AddModule(module); }

 private:
  bool Start(AgentLine* agent, CUcontext context, uint32_t device);
  void Finish(AgentLine* agent, bool succeeded);

  std::atomic<CUcontext> context_ = nullptr;
  std::atomic<int64_t> last_used_ns_ = 0;
  RangeProfiler counters_;
  PcSampler sampler_;
};

}  // namespace warpline::collector
