#include "server/timeline/lane.h"

namespace warpline::server {

Lane::Lane(const char* file, const LaneRecord& record)
    : file_(file),
      blocks_(reinterpret_cast<const uint64_t*>(file + record.offset)),
      zoom_levels_(RecordsOf<ZoomLevel>(file, record.zoom_levels)),
      size_(record.size),
      track_(record.track) {
  const uint32_t block_count = (size_ + kBlockSlices - 1) / kBlockSlices;
  for (uint32_t count = block_count;; count = (count + kNodeChildren - 1) / kNodeChildren) {
    levels_[level_count_ + 1] = levels_[level_count_] + count;
    ++level_count_;
    if (count <= 1) break;
  }
  nodes_ = reinterpret_cast<const LaneNode*>(blocks_ + block_count);
  bounds_ = reinterpret_cast<const LaneBounds*>(nodes_ + levels_[level_count_]);
}

// Passes over the slices from `first` on that start before `until_ns`, in order, a whole node at a
// time where it can: up the tree, then down. Returns where they end.
template <typename OnSlice, typename OnNode>
uint32_t Lane::Walk(uint32_t first, int64_t until_ns, OnSlice on_slice, OnNode on_node) const {
  const auto scan = [&](uint32_t index) __attribute__((always_inline)) {
    const LaneBlock block = BlockAt(index / kBlockSlices);
    const uint32_t end = std::min(size_, (index / kBlockSlices + 1) * kBlockSlices);
    for (; index < end; ++index) {
      const Slice slice = block[index % kBlockSlices];
      if (slice.start_ns >= until_ns) break;
      on_slice(index, slice);
    }
    return index;
  };
  const auto fits = [&](uint32_t level, uint32_t at) {
    return nodes_[levels_[level] + at].last_start_ns < until_ns;
  };
  if (first >= size_) return size_;
  if (first % kBlockSlices != 0) {
    first = scan(first);
    if (first % kBlockSlices != 0) return first;
  }
  uint32_t level = 0;
  for (uint32_t at = first / kBlockSlices; at < NodesIn(level);) {
    if (!fits(level, at)) {
      if (level == 0) return scan(at * kBlockSlices);
      --level;
      at *= kNodeChildren;
    } else if (at % kNodeChildren == 0 && level + 1 < level_count_ &&
               fits(level + 1, at / kNodeChildren)) {
      ++level;
      at /= kNodeChildren;
    } else {
      on_node(levels_[level] + at++);
    }
  }
  return size_;
}

// Gives `on_slice` the slices of every block under a node that `may_hold` lets through, until it
// returns false.
template <typename MayHold, typename OnSlice>
bool Lane::Search(uint32_t level, uint32_t at, const MayHold& may_hold,
                  const OnSlice& on_slice) const {
  if (at >= NodesIn(level) || !may_hold(levels_[level] + at)) return true;
  if (level > 0) {
    for (uint32_t child = 0; child < kNodeChildren; ++child) {
      if (!Search(level - 1, at * kNodeChildren + child, may_hold, on_slice)) return false;
    }
    return true;
  }
  const LaneBlock block = BlockAt(at);
  const uint32_t end = std::min(size_, (at + 1) * kBlockSlices);
  for (uint32_t index = at * kBlockSlices; index < end; ++index) {
    if (!on_slice(index, block[index % kBlockSlices])) return false;
  }
  return true;
}

uint32_t Lane::FirstStartingFrom(int64_t time_ns) const {
  return Walk(
      0, time_ns, [](uint32_t /*index*/, const Slice& /*slice*/) {}, [](uint32_t /*node*/) {});
}

uint32_t Lane::FirstEndingAfter(int64_t time_ns) const {
  uint32_t found = size_;
  Search(
      level_count_ - 1, 0, [&](uint32_t node) { return nodes_[node].end_ns > time_ns; },
      [&](uint32_t index, const Slice& slice) {
        if (slice.end_ns() > time_ns) found = index;
        return found == size_;
      });
  return found;
}

LaneRun Lane::RunUntil(uint32_t first, int64_t until_ns) const {
  LaneNode sums;
  const uint32_t end = Walk(
      first, until_ns, [&](uint32_t index, const Slice& slice) { sums.Add(NodeOf(slice, index)); },
      [&](uint32_t node) { sums.Add(nodes_[node]); });
  return {first, end, first < end ? (*this)[first].start_ns : 0, sums};
}

uint32_t Lane::ValuesUntil(uint32_t first, int64_t until_ns, LaneBounds* values) const {
  return Walk(
      first, until_ns,
      [&](uint32_t /*index*/, const Slice& slice) {
        values->Add({slice.value, slice.value});
      },
      [&](uint32_t node) { values->Add(bounds_[node]); });
}

std::span<const LaneRun> Lane::RunsWithin(int64_t bucket_ns) const {
  std::span<const LaneRun> runs;
  for (const ZoomLevel& level : zoom_levels_) {
    if (level.bucket_ns <= bucket_ns) runs = RecordsOf<LaneRun>(file_, level.runs);
  }
  return runs;
}

bool Lane::ForEachLinked(uint64_t link, const std::function<bool(uint32_t index)>& visit) const {
  return Search(
      level_count_ - 1, 0,
      [&](uint32_t node) { return bounds_[node].least <= link && link <= bounds_[node].most; },
      [&](uint32_t index, const Slice& slice) { return slice.link != link || visit(index); });
}

}  // namespace warpline::server
