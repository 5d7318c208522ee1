#pragma once

#include <span>
#include <vector>

#include "server/analysis/selection.h"
#include "server/analysis/stats/table.h"

namespace warpline::server::stats {

// The selected NVTX ranges, each with the selected GPU work that its own thread launched in it.
// That is the rule of Nsight Systems, whose figures these tables repeat; RangeSet's is wider.
class RangeLaunches {
 public:
  struct Range {
    const Slice* slice;
    // A part of the thread's, which may be empty.
    std::span<const Launch> launches;
    // Among the push/pop ranges of its thread and domain, selected or not. 0 for other ranges.
    uint32_t level = 0;
    uint32_t children = 0;
  };
  struct Thread {
    Links::ThreadId id;
    std::span<const Launch> launches;
    // In order of start.
    std::vector<Range> ranges;
  };

  // Fails if so many ranges overlap that walking the launches of each would take too long.
  static Result<RangeLaunches> Of(const EventSelection& selection);

  // Those that launched something, with ranges or without. None unless a range is selected.
  const std::vector<Thread>& threads() const { return threads_; }
  // Says how much work came from threads without ranges, if any did.
  void AddNote(Table* table) const;

 private:
  std::vector<Thread> threads_;
  // What the spans point into when there is a filter.
  std::vector<std::vector<Launch>> selected_;
};

}  // namespace warpline::server::stats
