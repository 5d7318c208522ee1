#pragma once

#include <cstdint>

namespace warpline::agent {

// nvmlMemory_v2_t. Unlike the first version, it leaves what the driver reserves out of `used`, as
// `nvidia-smi` does.
struct NvmlMemoryV2 {
  unsigned version = sizeof(NvmlMemoryV2) | 2U << 24;
  uint64_t total = 0;
  uint64_t reserved = 0;
  uint64_t free = 0;
  uint64_t used = 0;
};

}  // namespace warpline::agent
