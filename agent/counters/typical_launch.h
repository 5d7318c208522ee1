// One launch shape can serve tensors of many sizes, so not every launch of it stands for the rest.
#pragma once

#include <bitset>

#include "agent/counters/kernel_times.h"

namespace warpline::agent {

struct TypicalLaunch {
  // How many launches of the shape come before it in its process.
  uint32_t skip = 0;
  // Which of the launches from it onwards are typical too.
  std::bitset<64> alike;
};

// The earliest launch past warm-up whose duration is near the time-weighted median, in the process
// that spent the most time in `shape`. That must be one of `kernel`'s, and have direct launches.
TypicalLaunch FindTypicalLaunch(const KernelTime& kernel, const ShapeTime& shape);

}  // namespace warpline::agent
