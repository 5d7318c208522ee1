#pragma once

#include <cstdint>

#include "server/analysis/memory/space.h"

namespace warpline::server::memory {

// A point for each time with events if that many fit, and else for equal parts of `window`, which
// holds its end here. The chart's times count from `zero_ns`. `max_points` is not 0.
v1::MemoryUsage ChartOfSpace(const Space& space, const TimeWindow& window, uint32_t max_points,
                             int64_t zero_ns);

}  // namespace warpline::server::memory
