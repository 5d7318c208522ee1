// NVTX ranges, and the GPU work that belongs to them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/range_name.h"
#include "common/status.h"
#include "server/trace/trace.h"

namespace warpline::server {

// The ranges of one name.
//
// A range owns what its thread launched during it. It also owns what was launched meanwhile by
// threads of its process that have no range of that name: PyTorch runs a backward pass on a thread
// of its own, while the thread that holds the range waits. More than 64 such threads are a pool
// with work of its own.
class RangeSet {
 public:
  RangeSet(const Trace& trace, std::vector<const Slice*> ranges);
  // `name` is NAME, DOMAIN:NAME, NAME@DOMAIN or a StemOf, and may end in "/INDEX", counted from 0.
  // `tracks` says by id which to keep ranges of; empty means all. The error lists some names.
  static Result<RangeSet> Find(const Trace& trace, const std::string& name,
                               const std::vector<bool>& tracks = {});

  // Both in order of start.
  const std::vector<const Slice*>& ranges() const { return ranges_; }
  std::span<const Slice* const> RangesOwning(const Links::ThreadId& thread) const;

  // From the first start to the last end of the GPU work that `range` owns; absent if there is
  // none.
  std::optional<TimeWindow> GpuSpanOf(const Slice& range) const;
  // From the range's start to its end, or to the end of that work if that is later.
  TimeWindow ToEndOfGpuWork(const Slice& range) const;

 private:
  struct Process {
    std::vector<const Slice*> ranges;
    std::vector<const Links::Thread*> helpers;
    bool is_pool = false;
  };

  // Narrows the set, and leaves alone which threads count as having such a range.
  void Keep(std::vector<const Slice*> ranges);

  const Trace* trace_;
  std::vector<const Slice*> ranges_;
  std::map<Links::ThreadId, std::vector<const Slice*>> by_thread_;
  std::map<uint32_t, Process> processes_;
};

}  // namespace warpline::server
