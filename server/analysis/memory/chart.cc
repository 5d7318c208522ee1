#include "server/analysis/memory/chart.h"

#include <algorithm>
#include <span>

namespace warpline::server::memory {
namespace {

// 1 ns if each of their times can have a point, beside the one at the window's start.
int64_t WidthOfUsagePoints(std::span<const Level> levels, const TimeWindow& window,
                           uint32_t max_points) {
  uint32_t points = 1;
  int64_t time_ns = window.start_ns;
  for (const Level& level : levels) {
    if (level.time_ns != time_ns && ++points > max_points) {
      return window.length_ns() / max_points + 1;
    }
    time_ns = level.time_ns;
  }
  return 1;
}

}  // namespace

v1::MemoryUsage ChartOfSpace(const Space& space, const TimeWindow& window, uint32_t max_points,
                             int64_t zero_ns) {
  const Moment before = space.MomentAt(window.start_ns - 1);
  const std::span<const Level> levels =
      std::span(space.levels).subspan(before + 1, space.MomentAt(window.end_ns) - before);
  const int64_t width_ns = WidthOfUsagePoints(levels, window, max_points);
  v1::MemoryUsage chart;
  chart.set_end_ns(window.end_ns - zero_ns);
  const Level* last = &space.levels[before];
  auto next = levels.begin();
  for (int64_t start_ns = window.start_ns;;) {
    const bool begins_with_event = next != levels.end() && next->time_ns == start_ns;
    const Level* highest = begins_with_event ? &*next : last;
    uint64_t reserved_bytes = highest->reserved_bytes;
    for (; next != levels.end() && next->time_ns - start_ns < width_ns; ++next) {
      last = &*next;
      if (last->bytes > highest->bytes) highest = last;
      reserved_bytes = std::max(reserved_bytes, last->reserved_bytes);
    }
    chart.add_start_ns(static_cast<double>(start_ns - zero_ns));
    chart.add_max_bytes(static_cast<double>(highest->bytes));
    chart.add_last_bytes(static_cast<double>(last->bytes));
    chart.add_max_ns(static_cast<double>(std::max(start_ns, highest->time_ns) - zero_ns));
    if (space.peak_reserved_bytes) chart.add_reserved_bytes(static_cast<double>(reserved_bytes));

    // A point whose most has passed must not hold through a quiet time.
    const bool has_fallen = highest->bytes != last->bytes || reserved_bytes != last->reserved_bytes;
    if (has_fallen && width_ns > 1 && window.end_ns - start_ns >= width_ns) {
      start_ns += width_ns;
    } else if (next != levels.end()) {
      start_ns += (next->time_ns - start_ns) / width_ns * width_ns;
    } else {
      return chart;
    }
  }
}

}  // namespace warpline::server::memory
