#include "server/timeline/zoom_levels.h"

#include <bit>

namespace warpline::server {
namespace {

constexpr uint32_t kLeastZoomedSlices = 2048;
// The finest level has at most one run for this many slices, and each other level at most one for
// this many runs of the last.
constexpr size_t kSlicesInFinestRun = 32;
constexpr size_t kRunsInCoarserRun = 4;

}  // namespace

IndexSection AddZoomLevels(const Lane& lane, IndexWriter* out) {
  if (lane.size() < kLeastZoomedSlices) return {};
  // Two neighbours share a bucket from the width on that holds all bits in which they differ.
  std::array<uint32_t, 65> joined_at{};
  int64_t last_ns = lane[0].start_ns;
  lane.ForEach(1, lane.size(), [&](uint32_t /*index*/, const Slice& slice) {
    ++joined_at[std::bit_width(static_cast<uint64_t>(slice.start_ns ^ last_ns))];
    last_ns = slice.start_ns;
  });

  std::vector<ZoomLevel> levels;
  std::vector<LaneRun> runs;
  size_t count = lane.size();
  for (size_t bits = 0; (int64_t{1} << bits) <= kMaxBucketNs; ++bits) {
    count -= joined_at[bits];
    if (count >
        (runs.empty() ? lane.size() / kSlicesInFinestRun : runs.size() / kRunsInCoarserRun)) {
      continue;
    }
    const int64_t bucket_ns = int64_t{1} << bits;
    std::vector<LaneRun> level;
    level.reserve(count);
    for (uint32_t at = 0; runs.empty() && at < lane.size(); at = level.back().end) {
      level.push_back(lane.RunUntil(at, BucketEnd(lane[at].start_ns, bucket_ns)));
    }
    for (std::span<const LaneRun> finer = runs; !finer.empty();) {
      level.push_back(TakeBucket(&finer, bucket_ns));
    }
    levels.push_back({bucket_ns, out->AddRecords(level)});
    runs = std::move(level);
  }
  return out->AddRecords(levels);
}

}  // namespace warpline::server
