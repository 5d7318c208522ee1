// What the `value` and `object` of a SLICE_KIND_DRAWS hold.
#pragma once

#include <algorithm>
#include <optional>

#include "common/report/slice.h"

namespace warpline {

struct Draws {
  static constexpr uint64_t kMaxCount = 0xFFFF;
  static constexpr uint64_t kMaxFragments = (uint64_t{1} << 47) - 1;

  // The GPU's pipeline statistics. Each stops at the most that fits.
  struct Statistics {
    uint64_t vertices = 0;
    uint64_t primitives = 0;
    // Invocations of the fragment shader.
    uint64_t fragments = 0;
    bool operator==(const Statistics&) const = default;
  };

  // Commands, so an indirect draw is one.
  uint64_t count = 0;
  std::optional<Statistics> statistics;
  bool operator==(const Draws&) const = default;
};

// From the lowest bit up, `value` is 16 bits of count, a bit that is set if there are statistics,
// and the fragments; `object` is 32 bits each of vertices and primitives.
inline void PackDraws(const Draws& draws, Slice* slice) {
  slice->value = std::min(draws.count, Draws::kMaxCount);
  slice->object = 0;
  if (!draws.statistics) return;
  const Draws::Statistics& counted = *draws.statistics;
  slice->value |= (std::min(counted.fragments, Draws::kMaxFragments) << 1 | 1) << 16;
  slice->object = std::min<uint64_t>(counted.vertices, UINT32_MAX) |
                  std::min<uint64_t>(counted.primitives, UINT32_MAX) << 32;
}

inline Draws DrawsOf(const Slice& slice) {
  Draws draws = {.count = slice.value & Draws::kMaxCount};
  if ((slice.value >> 16 & 1) != 0) {
    draws.statistics = {slice.object & UINT32_MAX, slice.object >> 32, slice.value >> 17};
  }
  return draws;
}

}  // namespace warpline
