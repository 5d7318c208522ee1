#pragma once

#include <algorithm>
#include <functional>

#include "server/timeline/block.h"

namespace warpline::server {

// Slices in order of start, with times from the program's start. They do not overlap, except in
// the last lane of a row that has run out of lanes. A view: the index must outlive it.
class Lane {
 public:
  // The slices from `first` to before `end`.
  struct Run {
    uint32_t first = 0;
    uint32_t end = 0;
    int64_t start_ns = 0;
    LaneNode sums;
  };

  Lane(const char* file, const LaneRecord& record);

  uint32_t size() const { return size_; }
  Slice operator[](uint32_t index) const {
    return BlockAt(index / kBlockSlices)[index % kBlockSlices];
  }

  // Calls `visit(index, slice)` from `first` to before `end`. This is the fast way to scan: columns
  // that `visit` does not use are not read.
  template <typename Visit>
  void ForEach(uint32_t first, uint32_t end, Visit visit) const {
    while (first < end) {
      const LaneBlock block = BlockAt(first / kBlockSlices);
      const uint32_t stop = std::min(end, (first / kBlockSlices + 1) * kBlockSlices);
      for (; first < stop; ++first) visit(first, block[first % kBlockSlices]);
    }
  }

  // Calls `visit(slice)` from `first` on. Returns the index for which it gave false, or size().
  template <typename Visit>
  uint32_t ForEachWhile(uint32_t first, Visit visit) const {
    while (first < size_) {
      const LaneBlock block = BlockAt(first / kBlockSlices);
      const uint32_t stop = std::min(size_, (first / kBlockSlices + 1) * kBlockSlices);
      for (; first < stop; ++first) {
        if (!visit(block[first % kBlockSlices])) return first;
      }
    }
    return size_;
  }

  // All of these cost the logarithm of the lane's size. The first two give size() for none.
  uint32_t FirstStartingFrom(int64_t time_ns) const;
  uint32_t FirstEndingAfter(int64_t time_ns) const;
  // The slices from `first` on that start before `until_ns`.
  Run RunUntil(uint32_t first, int64_t until_ns) const;
  // The same for a counter: adds their values to `values`, and returns where they end.
  uint32_t ValuesUntil(uint32_t first, int64_t until_ns, LaneBounds* values) const;

  // Not for a counter. In order, until `visit` returns false; then it returns false too.
  bool ForEachLinked(uint64_t link, const std::function<bool(uint32_t index)>& visit) const;

 private:
  // Enough for 2^32 slices.
  static constexpr uint32_t kMaxLevels = 10;

  LaneBlock BlockAt(uint32_t block) const {
    return {reinterpret_cast<const BlockHeader*>(file_ + blocks_[block]), track_};
  }
  uint32_t NodesIn(uint32_t level) const { return levels_[level + 1] - levels_[level]; }
  template <typename OnSlice, typename OnNode>
  uint32_t Walk(uint32_t first, int64_t until_ns, OnSlice on_slice, OnNode on_node) const;
  template <typename MayHold, typename OnSlice>
  bool Search(uint32_t level, uint32_t at, const MayHold& may_hold, const OnSlice& on_slice) const;

  const char* file_;
  const uint64_t* blocks_;
  const LaneNode* nodes_;
  const LaneBounds* bounds_;
  uint32_t size_;
  uint32_t track_;
  uint32_t level_count_ = 0;
  // Where each level begins among the nodes, blocks first.
  std::array<uint32_t, kMaxLevels + 1> levels_{};
};

}  // namespace warpline::server
