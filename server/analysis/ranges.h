// NVTX ranges, and the GPU work that belongs to them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/status.h"
#include "server/trace/trace.h"

namespace warpline::server {

// The ranges of one name.
//
// A range owns what its thread launched during it. It also owns what was launched meanwhile by
// threads of its process that have no range of that name: PyTorch runs a backward pass on a thread
// of its own, while the thread that holds the range waits.
class RangeSet {
 public:
  RangeSet(const Trace& trace, std::vector<const Slice*> ranges);
  // `name` is a range's name, with or without "DOMAIN:", or its StemOf. The error lists some names.
  static Result<RangeSet> Find(const Trace& trace, const std::string& name);

  // In order of start.
  const std::vector<const Slice*>& ranges() const { return ranges_; }
  // Whether a call of `thread` during `range` belongs to it.
  bool Owns(const Slice& range, const Links::ThreadId& thread) const;
  // From the range's start to its end, or to the end of the GPU work that it owns if that is later.
  TimeWindow ToEndOfGpuWork(const Slice& range) const;

 private:
  const Trace* trace_;
  std::vector<const Slice*> ranges_;
  std::set<Links::ThreadId> threads_;
};

// A name with each run of digits as "#", so that "step 17" and "step 18" are one range that
// repeats.
std::string StemOf(std::string_view name);

}  // namespace warpline::server
