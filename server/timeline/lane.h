#pragma once

#include <algorithm>
#include <functional>

#include "server/timeline/block.h"

namespace warpline::server {

// Buckets lie at multiples of their width, which is a power of two up to this. With times inside
// kMaxTimeNs, their ends then fit 64 bits.
constexpr int64_t kMaxBucketNs = kMaxTimeNs / 2;
inline int64_t BucketStart(int64_t time_ns, int64_t bucket_ns) { return time_ns & -bucket_ns; }
inline int64_t BucketEnd(int64_t time_ns, int64_t bucket_ns) {
  return BucketStart(time_ns, bucket_ns) + bucket_ns;
}

// Joins the runs at the front that start in one bucket, and takes them off.
inline LaneRun TakeBucket(std::span<const LaneRun>* runs, int64_t bucket_ns) {
  LaneRun joined = runs->front();
  const int64_t until_ns = BucketEnd(joined.start_ns, bucket_ns);
  size_t count = 1;
  while (count < runs->size() && (*runs)[count].start_ns < until_ns) joined.Add((*runs)[count++]);
  *runs = runs->subspan(count);
  return joined;
}

// Slices in order of start, with times from the program's start. They do not overlap, except in
// the last lane of a row that has run out of lanes. A view: the index must outlive it.
class Lane {
 public:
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
  LaneRun RunUntil(uint32_t first, int64_t until_ns) const;
  // The same for a counter: adds their values to `values`, and returns where they end.
  uint32_t ValuesUntil(uint32_t first, int64_t until_ns, LaneBounds* values) const;

  // The lane summed up by the widest stored buckets that are no wider than `bucket_ns`. Empty if
  // there are none, as the lane is small or buckets that narrow hold few slices.
  std::span<const LaneRun> RunsWithin(int64_t bucket_ns) const;

  // Not for a counter. In order, until `visit` returns false; then it returns false too.
  bool ForEachLinked(uint64_t link, const std::function<bool(uint32_t index)>& visit) const;

 private:
  // Enough for 2^32 slices.
  static constexpr uint32_t kMaxLevels = 10;

  [[gnu::always_inline]] LaneBlock BlockAt(uint32_t block) const {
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
  std::span<const ZoomLevel> zoom_levels_;
  uint32_t size_;
  uint32_t track_;
  uint32_t level_count_ = 0;
  // Where each level begins among the nodes, blocks first.
  std::array<uint32_t, kMaxLevels + 1> levels_{};
};

}  // namespace warpline::server
