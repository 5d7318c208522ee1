// What PyTorch's libc10.so offers to its allocators, under the same mangled names.
#pragma once

#include <cstddef>
#include <cstdint>

namespace c10 {

struct Device {
  int8_t type;
  int8_t index;
};

// PyTorch 1 had signed totals.
#ifdef FAKE_SIGNED_TOTALS
using Total = int64_t;
#else
using Total = size_t;
#endif

#pragma GCC visibility push(default)
void reportMemoryUsageToProfiler(void* address, int64_t change, Total allocated, Total reserved,
                                 Device device);
void reportOutOfMemoryToProfiler(int64_t bytes, Total allocated, Total reserved, Device device);
#pragma GCC visibility pop

}  // namespace c10
