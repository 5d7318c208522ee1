#pragma once

#include <algorithm>
#include <cstring>
#include <functional>

#include "common/report/slice.h"
#include "server/timeline/format.h"

namespace warpline::server {

// Up to kBlockSlices slices of a lane.
class LaneBlock {
 public:
  class Column {
   public:
    Column(const BlockHeader* header, LaneColumn column) {
      const auto at = static_cast<size_t>(column);
      const size_t before = header->widths_before[at];
      data_ = reinterpret_cast<const char*>(header + 1) + before * header->size;
      width_ = header->widths_before[at + 1] - before;
      mask_ = width_ == 0 ? 0 : UINT64_MAX >> (64 - 8 * width_);
      least_ = header->least[at];
    }

    // It reads eight bytes whatever the width. The lane's tree follows its blocks, so they exist.
    uint64_t operator[](size_t at) const {
      uint64_t word = 0;
      std::memcpy(&word, data_ + at * width_, sizeof word);
      return least_ + (word & mask_);
    }

   private:
    const char* data_;
    size_t width_;
    uint64_t mask_;
    uint64_t least_;
  };

  LaneBlock(const BlockHeader* header, uint32_t track)
      : start_(header, LaneColumn::kStart),
        duration_(header, LaneColumn::kDuration),
        label_(header, LaneColumn::kLabel),
        link_(header, LaneColumn::kLink),
        value_(header, LaneColumn::kValue),
        object_(header, LaneColumn::kObject),
        track_(track) {}

  [[gnu::always_inline]] Slice operator[](size_t at) const {
    return {.start_ns = static_cast<int64_t>(start_[at]),
            .duration_ns = static_cast<int64_t>(duration_[at]),
            .link = link_[at],
            .value = value_[at],
            .object = object_[at],
            .track = track_,
            .label = static_cast<uint32_t>(label_[at])};
  }

 private:
  Column start_, duration_, label_, link_, value_, object_;
  uint32_t track_;
};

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
