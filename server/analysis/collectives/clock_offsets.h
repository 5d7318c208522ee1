// Compares clocks by the ends of collectives, which ranks reach together.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace warpline::server {

struct CollectiveEnd {
  // CollectiveKind::key.
  uint64_t key;
  int64_t end_ns;
};

// The communication kernels of all the ranks that share one clock.
struct ClockEnds {
  // In any order.
  std::vector<CollectiveEnd> ends;
  // The most by which the clock can be off the first one. Absent if that is not known.
  std::optional<int64_t> error_ns;
};

// What to add to a time on one clock to get the first clock's.
struct ClockOffset {
  // It follows the drift between the first and the last matched end, and is level outside them.
  int64_t At(int64_t time_ns) const;

  // Midway.
  int64_t offset_ns = 0;
  // Nine in ten matched ends lie closer than this to their partners once `offset_ns` is added,
  // summed along the clocks that lead to the first. It is an estimate and no bound.
  int64_t error_ns = 0;
  uint64_t matched_count = 0;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  // In nanoseconds for each nanosecond.
  double drift = 0;
};

// One for each clock; absent where too few of its ends match those of a clock that has one. The
// first is always present, and zero. Of offsets that fit equally well, as whole steps of a very
// regular program do, it takes the smallest. The cost follows the number of ends.
std::vector<std::optional<ClockOffset>> OffsetsFromEnds(std::vector<ClockEnds> clocks);

}  // namespace warpline::server
