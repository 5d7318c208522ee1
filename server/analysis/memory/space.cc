#include "server/analysis/memory/space.h"

#include <algorithm>

namespace warpline::server::memory {

Moment Space::MomentAt(int64_t time_ns) const {
  const auto later = std::partition_point(levels.begin() + 1, levels.end(),
                                          [&](const Level& one) { return one.time_ns <= time_ns; });
  return later - levels.begin() - 1;
}

}  // namespace warpline::server::memory
