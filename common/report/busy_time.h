// What the `value` and `object` of a SLICE_KIND_FRAME hold: how long the GPU and the CPU worked.
#pragma once

#include <optional>

#include "common/report/slice.h"

namespace warpline {

// A time that is negative or too long is not known either.
inline uint64_t PackBusyTime(std::optional<int64_t> time_ns, int64_t most_ns = kMaxTimeNs - 1) {
  return time_ns && *time_ns >= 0 && *time_ns <= most_ns ? *time_ns + 1 : 0;
}

inline std::optional<int64_t> UnpackBusyTime(uint64_t packed) {
  if (packed == 0 || packed > uint64_t{kMaxTimeNs}) return std::nullopt;
  return static_cast<int64_t>(packed - 1);
}

}  // namespace warpline
