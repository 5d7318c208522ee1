// PyTorch's libc10_cuda.so: an allocator that reports each block under its GPU's lock. It reserves
// whole mebibytes, up to 64, and keeps them until its cache is emptied.

#include <algorithm>
#include <array>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/fakes/c10.h"

namespace {

constexpr int64_t kSegmentBytes = 1 << 20;
constexpr int64_t kCapacityBytes = 64 * kSegmentBytes;
constexpr int8_t kCuda = 1;

struct Cache {
  std::mutex mutex;
  int64_t allocated = 0;
  int64_t peak = 0;
  int64_t reserved = 0;
  uintptr_t next_address = 0x7000'0000'0000;

  int64_t Needed() const { return (allocated + kSegmentBytes - 1) / kSegmentBytes * kSegmentBytes; }
};

std::array<Cache, 2> caches;

}  // namespace

#pragma GCC visibility push(default)

// 0 if there is no room, and 1 if the profiler threw.
extern "C" __attribute__((noinline)) uintptr_t FakeAllocateTensor(int64_t bytes, int8_t device) {
  Cache& cache = caches.at(device);
  const std::lock_guard lock(cache.mutex);
  if (cache.allocated + bytes > kCapacityBytes) {
    cache.reserved = cache.Needed();
    c10::reportOutOfMemoryToProfiler(bytes, cache.allocated, cache.reserved, {kCuda, device});
    return 0;
  }
  cache.allocated += bytes;
  cache.peak = std::max(cache.peak, cache.allocated);
  cache.reserved = std::max(cache.reserved, cache.Needed());
  const uintptr_t address = cache.next_address += bytes;
  try {
    c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(address), bytes, cache.allocated,
                                     cache.reserved, {kCuda, device});
  } catch (const std::runtime_error&) {
    return 1;
  }
  return address;
}

extern "C" void FakeFreeTensor(void* address, int64_t bytes, int8_t device) {
  Cache& cache = caches.at(device);
  const std::lock_guard lock(cache.mutex);
  cache.allocated -= bytes;
  c10::reportMemoryUsageToProfiler(address, -bytes, cache.allocated, cache.reserved,
                                   {kCuda, device});
}

extern "C" void FakeEmptyCache(int8_t device) {
  Cache& cache = caches.at(device);
  const std::lock_guard lock(cache.mutex);
  cache.reserved = cache.Needed();
}

extern "C" int64_t FakePeakAllocated(int8_t device) { return caches.at(device).peak; }

// Each thread allocates and frees `rounds` tensors on GPU 0, and the cache is often emptied.
extern "C" void FakeChurn(int threads, int rounds) {
  std::vector<std::jthread> workers;
  for (int64_t worker = 1; worker <= threads; ++worker) {
    workers.emplace_back([worker, rounds] {
      for (int round = 0; round < rounds; ++round) {
        const int64_t bytes = worker * (round % 7 + 1) * 51200;
        FakeFreeTensor(reinterpret_cast<void*>(FakeAllocateTensor(bytes, 0)), bytes, 0);
        if (round % 50 == 0) FakeEmptyCache(0);
      }
    });
  }
}

#pragma GCC visibility pop
