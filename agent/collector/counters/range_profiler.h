#pragma once

#include "agent/collector/counters/agent_line.h"
#include "agent/collector/counters/heap_array.h"
#include "agent/collector/counters/profiler_api.h"

namespace warpline::collector {

// Fills a launch's counters by kernel replay: CUPTI saves the memory that the kernel can write,
// and runs it once for each pass from that same state.
//
// A step that fails leaves its cause with ProfilerApi::Check. Release may follow any of them.
class RangeProfiler {
 public:
  // Takes the counters of the context's GPU.
  bool Acquire(const wire::CounterOptions& options, CUcontext context, uint32_t device);
  void Release();

  // Around one launch.
  bool Start();
  bool Stop(AgentLine* agent);

 private:
  // Schedules the metrics into passes.
  bool Configure(const wire::CounterOptions& options, CUcontext context, uint32_t device);
  bool OpenHost(CUcontext context, uint32_t device);
  void ChooseMetrics(const wire::CounterOptions& options);

  CUpti_Profiler_Host_Object* host_ = nullptr;
  CUpti_RangeProfiler_Object* target_ = nullptr;
  std::optional<uint32_t> configured_device_;
  // Those that the GPU has, each with its position among all that were asked for.
  std::array<const char*, wire::kMaxMetrics> metrics_{};
  std::array<uint32_t, wire::kMaxMetrics> positions_{};
  size_t metric_count_ = 0;
  uint32_t passes_ = 0;
  HeapArray<uint8_t> availability_;
  HeapArray<uint8_t> config_;
  HeapArray<uint8_t> counter_data_;
};

}  // namespace warpline::collector
