// The books of a trace's memory. docs/memory.md gives the rules.
#pragma once

#include <vector>

#include "server/analysis/memory/space.h"

namespace warpline::server::memory {

// The runtime's cudaErrorMemoryAllocation and the driver's CUDA_ERROR_OUT_OF_MEMORY.
constexpr uint64_t kCudaOutOfMemory = 2;

// Its times are on the trace's clock. It points into the trace, which must outlive it.
class Ledger {
 public:
  explicit Ledger(const Trace& trace);

  const Trace& trace() const { return *trace_; }
  // By GPU and then by class, with pinned memory last. Empty without events of memory.
  const std::vector<Space>& spaces() const { return spaces_; }
  // In order of time. The driver's failures that led to a tensor's count as that one.
  const std::vector<Failure>& failures() const { return failures_; }
  // Of the recording. It holds every level.
  const TimeWindow& window() const { return window_; }

  // The space of that class with the highest peak; null if there is none.
  const Space* Fullest(v1::MemoryClass memory_class) const;

 private:
  const Trace* trace_;
  std::vector<Space> spaces_;
  std::vector<Failure> failures_;
  TimeWindow window_;
};

}  // namespace warpline::server::memory
