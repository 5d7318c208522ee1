#pragma once

#include "agent/collector/counters/agent_line.h"
#include "agent/collector/counters/heap_array.h"
#include "agent/collector/counters/profiler_api.h"
#include "agent/collector/counters/source_map.h"

namespace warpline::collector {

// Samples where a launch's warps are, and why they wait. The kernel runs once, at full speed.
//
// A step that fails leaves its cause with ProfilerApi::Check. Release may follow any of them.
class PcSampler {
 public:
  bool Acquire(const wire::CounterOptions& options, CUcontext context);
  void Release();

  // Around one launch, which must have ended before Stop.
  bool Start(AgentLine* agent);
  bool Stop(AgentLine* agent, SourceMap* sources);

 private:
  static constexpr size_t kMaxReasons = 256;

  // Room for CUPTI to put some instructions' samples.
  struct Batch {
    bool Reset(size_t reason_count);

    CUpti_PCSamplingData data;
    HeapArray<CUpti_PCSamplingPCData> pcs;
    HeapArray<CUpti_PCSamplingStallReason> stalls;
  };

  bool SendReasons(AgentLine* agent);
  bool Configure(uint32_t period_log2);
  void SendBatch(AgentLine* agent, SourceMap* sources);

  CUcontext context_ = nullptr;
  size_t reason_count_ = 0;
  // CUPTI fills the first by itself, and each request moves samples on to the second.
  Batch configured_{};
  Batch fetched_{};
  std::array<bool, kMaxReasons> is_sent_reason_{};
  // The module and symbol of the launch's last sample.
  std::optional<std::pair<uint64_t, uint32_t>> function_;
};

}  // namespace warpline::collector
