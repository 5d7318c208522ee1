// Turns the events of one space into its allocations and levels.
#pragma once

#include <vector>

#include "server/analysis/memory/space.h"

namespace warpline::server::memory {

struct Entry {
  // A process brings what it had allocated earlier when it arrives, and frees all when it exits.
  enum class Kind : uint8_t {
    kArrival,
    kExit,
    kAllocation,
    kRelease,
    kFailure,
    kFailedCall,
    kReservation
  };

  int64_t time_ns = 0;
  // Null for an arrival or an exit.
  const Slice* slice = nullptr;
  // Of the allocated bytes. KeepBooks works it out.
  int64_t change = 0;
  // The process's place among the space's.
  uint32_t account = 0;
  Kind kind = Kind::kArrival;
  bool is_pooled = false;
  bool is_virtual = false;
  bool is_static = false;
};

// Fills in `space`, whose class is set, and returns its failures. `entries` are in order of time,
// from `start_ns` on, with an arrival for each of `processes`. Those of one time and track are next
// to each other.
std::vector<Failure> KeepBooks(std::vector<Entry> entries, const std::vector<uint32_t>& processes,
                               int64_t start_ns, Space* space);

// The longest that an allocator takes to empty its cache and try again.
constexpr int64_t kLongestRetryNs = 10'000'000'000;

}  // namespace warpline::server::memory
