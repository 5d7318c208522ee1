// Where memory was asked for: the call stack, the ranges and the operator.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "server/analysis/memory/space.h"

namespace warpline::server::memory {

// `asked` is always an Allocation's `made` or a Failure's `slice`. It works things out on demand
// and remembers them, so keep one for a trace, on one thread. It is quickest in order of time.
class Sites {
 public:
  explicit Sites(const Trace& trace);
  ~Sites();

  // Whether any of its allocations has one.
  bool HasStacks(const Space& space);
  bool HasRanges(const Space& space);
  // What MEMORY_GROUPING_UNSPECIFIED means for it. The functions below take any other.
  v1::MemoryGrouping BestGrouping(const Space& space);

  // Static variables and the memory of CUDA graphs are each one group, however the rest is grouped.
  bool HasOwnGroup(const Slice& asked) const;
  // Equal for the members of a group, within this object. By stack, only the program's own frames
  // count, each with its line. By range, "step 17" and "step 18" are one.
  uint64_t KeyOf(const Slice& asked, v1::MemoryGrouping grouping);
  // Its name is that of its group. Groups by stack share one if only their callers differ.
  v1::AllocationSite Describe(const Slice& asked, v1::MemoryGrouping grouping);
  // Named by the best that it has: its stack, its ranges, its operator, its call or its size.
  v1::AllocationSite Describe(const Slice& asked);

  // The names of the frames that count outside its site's own, innermost first and at most 32.
  std::vector<std::string> CallersOf(const Slice& asked);
  // A place in Trace::stacks; 0 if it has none.
  uint32_t StackOf(const Slice& asked);

 private:
  class Index;
  std::unique_ptr<Index> index_;
};

}  // namespace warpline::server::memory
