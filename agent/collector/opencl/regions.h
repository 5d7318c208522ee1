#pragma once

#include <pthread.h>

#include <optional>

#include "agent/collector/layers/vector.h"
#include "agent/collector/opencl/protocol.h"

namespace warpline::collector::opencl {

// Addresses that the driver gave to the program.
struct Region {
  const void* start;
  uint64_t bytes;
  wire::OpenClPlace place;
  // An allocation's.
  uint32_t device = wire::kMaxLayerDevices;
  // A mapping's memory object, and how many bytes go back to the device as it is unmapped.
  const void* object = nullptr;
  uint64_t written_bytes = 0;
};

// For any thread. It has no destructor, so it may be static.
class Regions {
 public:
  // If memory is short, the region stays unknown.
  void Add(const Region& region);
  // The newest that starts there.
  std::optional<Region> Take(const void* start, const void* object = nullptr);
  void ForgetObject(const void* object);
  std::optional<Region> Holding(const void* address);

 private:
  // How many start at or before it.
  size_t CountUpTo(const void* address) const;

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  // In order of start.
  Vector<Region>* sorted_ = nullptr;
};

}  // namespace warpline::collector::opencl
