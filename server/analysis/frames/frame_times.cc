#include "server/analysis/frames/frame_times.h"

#include <array>

namespace warpline::server {
namespace {

constexpr size_t kNeighboursOfFrame = 10;

}  // namespace

int64_t UsualTimeAround(std::span<const Slice> frames, size_t index) {
  const std::span<const Slice> around = FramesAround(frames, index, kNeighboursOfFrame);
  std::array<int64_t, 2 * kNeighboursOfFrame + 1> times = {};
  for (size_t i = 0; i < around.size(); ++i) times[i] = around[i].duration_ns;
  std::nth_element(times.begin(), times.begin() + around.size() / 2, times.begin() + around.size());
  return times[around.size() / 2];
}

bool IsStutter(std::span<const Slice> frames, size_t index) {
  // At hundreds of frames a second, nobody sees one that takes twice as long.
  constexpr int64_t kLeastDelayNs = 4'000'000;
  const int64_t own_ns = frames[index].duration_ns;
  const std::span<const Slice> around = FramesAround(frames, index, kNeighboursOfFrame);
  // The median is that short if most of them are, and counting is cheaper than finding it.
  size_t shorter = 0;
  for (const Slice& frame : around) {
    shorter += own_ns - frame.duration_ns > std::max(frame.duration_ns, kLeastDelayNs) ? 1 : 0;
  }
  return shorter > around.size() / 2;
}

}  // namespace warpline::server
