#include "agent/telemetry/series_ring.h"

#include <algorithm>

#include "common/clock.h"

namespace warpline::agent {

void Extent::Merge(const Extent& other) {
  if (other.seconds == 0) return;
  if (seconds == 0) {
    *this = other;
    return;
  }
  seconds += other.seconds;
  mean += (other.mean - mean) * (other.seconds / seconds);
  min = std::min(min, other.min);
  max = std::max(max, other.max);
}

void SeriesRing::Add(int64_t start_ns, int64_t end_ns, double value) {
  const auto level = static_cast<float>(value);
  for (int64_t step = start_ns / step_ns_; step * step_ns_ < end_ns; ++step) {
    for (end_ = std::max(end_, step + 1 - size()); end_ <= step; ++end_) slots_[end_ % size()] = {};
    const int64_t inside_ns =
        std::min(end_ns, (step + 1) * step_ns_) - std::max(start_ns, step * step_ns_);
    slots_[step % size()].Merge({level, level, level, static_cast<float>(inside_ns) / kSecond});
  }
}

Extent SeriesRing::Read(int64_t first, int64_t last) const {
  Extent extent;
  for (int64_t step = std::max({first, end_ - size(), int64_t{0}}); step < std::min(last, end_);
       ++step) {
    extent.Merge(slots_[step % size()]);
  }
  return extent;
}

}  // namespace warpline::agent
