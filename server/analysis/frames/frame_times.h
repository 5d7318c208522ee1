// The frames of a swap chain, as the statistics and the comparison see them.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "common/report/busy_time.h"

namespace warpline::server {

inline std::optional<int64_t> GpuTimeOfFrame(const Slice& frame) {
  return UnpackBusyTime(frame.value);
}
inline std::optional<int64_t> CpuTimeOfFrame(const Slice& frame) {
  return UnpackBusyTime(frame.object);
}

// The least time that `percent` of `sorted`, which is not empty, do not exceed.
inline int64_t PercentileOfFrames(std::span<const int64_t> sorted, size_t percent) {
  return sorted[std::max<size_t>((sorted.size() * percent + 99) / 100, 1) - 1];
}

// The host waits for a frame's GPU work up to this many frames later.
constexpr size_t kFramesInFlight = 3;

// Up to `each_side` frames before and after one, with it.
inline std::span<const Slice> FramesAround(std::span<const Slice> frames, size_t index,
                                           size_t each_side) {
  const size_t first = index - std::min(index, each_side);
  return frames.subspan(first, std::min(index + each_side + 1, frames.size()) - first);
}

// The median time of a frame and the ten on each side. `frames` are all of one swap chain's.
int64_t UsualTimeAround(std::span<const Slice> frames, size_t index);

// Whether a frame took over twice the median of those around it, and 4 ms more. A heavier scene is
// therefore no stutter.
bool IsStutter(std::span<const Slice> frames, size_t index);

}  // namespace warpline::server
