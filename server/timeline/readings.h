// How an index holds a GPU's metric: as a counter whose points have a duration.
#pragma once

#include <algorithm>
#include <cmath>

#include "common/report/slice.h"

namespace warpline::server {

// A stored reading's `value` sorts as the reading does, so a lane's bounds are its least and most.
inline uint64_t SortableReading(double reading) {
  const auto bits = std::bit_cast<uint64_t>(reading);
  return bits >> 63 != 0 ? ~bits : bits | uint64_t{1} << 63;
}
inline double ReadingOfSortable(uint64_t value) {
  return std::bit_cast<double>(value >> 63 != 0 ? value & ~(uint64_t{1} << 63) : ~value);
}

// Its `link` and `object` hold the time and the area under all readings before it, so the mean of
// any run needs only the run's two ends.
class ReadingSums {
 public:
  Slice Stored(const Slice& reading) {
    Slice stored = reading;
    stored.value = SortableReading(ReadingOf(reading));
    stored.link = time_ns_;
    stored.object = std::bit_cast<uint64_t>(area_);
    time_ns_ += reading.duration_ns;
    area_ += ReadingOf(reading) * static_cast<double>(reading.duration_ns);
    return stored;
  }

  // Weighted by time, from one stored reading to another. `least` and `most` are the run's.
  static double MeanOf(const Slice& first, const Slice& last, double least, double most) {
    const auto last_ns = static_cast<double>(last.duration_ns);
    const double area = std::bit_cast<double>(last.object) - std::bit_cast<double>(first.object) +
                        ReadingOfSortable(last.value) * last_ns;
    const double mean = area / (static_cast<double>(last.link - first.link) + last_ns);
    return std::isfinite(mean) ? std::clamp(mean, least, most) : ReadingOfSortable(last.value);
  }

 private:
  uint64_t time_ns_ = 0;
  double area_ = 0;
};

}  // namespace warpline::server
