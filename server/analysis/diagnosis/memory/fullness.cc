#include "server/analysis/diagnosis/memory/fullness.h"

#include <algorithm>

namespace warpline::server {

Fullness FullnessAt(const memory::Ledger& ledger, const memory::Space& space,
                    memory::Moment moment) {
  const memory::Level& own = space.levels[moment];
  Fullness fullness = {.held_bytes = static_cast<int64_t>(own.reserved_bytes)};
  if (space.memory_class == v1::MEMORY_CLASS_PINNED) return fullness;
  if (space.gpu) {
    fullness.capacity_bytes = static_cast<int64_t>(
        std::min<uint64_t>(ledger.trace().gpus[*space.gpu].memory_bytes(), INT64_MAX));
  }
  for (const memory::Space& other : ledger.spaces()) {
    const bool has_tensors = other.memory_class == v1::MEMORY_CLASS_TENSORS;
    if (other.gpu != space.gpu || (!has_tensors && other.memory_class != v1::MEMORY_CLASS_DEVICE)) {
      continue;
    }
    const memory::Level& level = &other == &space ? own : other.LevelAt(own.time_ns);
    // Tensors lie inside the device's memory, which the report may lack.
    fullness.held_bytes = std::max(fullness.held_bytes, static_cast<int64_t>(level.reserved_bytes));
    (has_tensors ? fullness.spare_framework_bytes : fullness.spare_pool_bytes) =
        static_cast<int64_t>(level.reserved_bytes - level.bytes);
  }
  return fullness;
}

}  // namespace warpline::server
