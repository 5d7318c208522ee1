// One class of memory on one GPU: its allocations, and its level over time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/trace/trace.h"
#include "warpline/v1/memory.pb.h"

namespace warpline::server::memory {

// A place in Space::levels. It is finer than a time, which several events may share.
using Moment = uint32_t;
constexpr Moment kNoMoment = UINT32_MAX;

struct Level {
  int64_t time_ns = 0;
  uint64_t bytes = 0;
  // With what pools, or a framework's allocator, hold in reserve. At least `bytes`.
  uint64_t reserved_bytes = 0;
  // The one to which the change from the last level is due.
  uint32_t process = 0;
};

struct Allocation {
  int64_t made_ns() const { return start_ns; }
  uint64_t bytes() const { return made->value; }
  uint64_t address() const { return made->object; }
  bool IsAliveAt(Moment moment) const { return made_at <= moment && moment < ended_at; }
  bool was_never_freed() const { return released == nullptr && !release_is_lost; }

  const Slice* made = nullptr;
  // Null if the report has no release of it.
  const Slice* released = nullptr;
  // Before `made` for a managed variable, which the driver reports twice.
  int64_t start_ns = 0;
  // When it was released, its address was given out again, or its process ended. Else kMaxTimeNs.
  int64_t end_ns = kMaxTimeNs;
  Moment made_at = 0;
  Moment ended_at = kNoMoment;
  uint32_t process = 0;
  // A module's variable.
  bool is_static = false;
  bool is_pooled = false;
  // Its address was given out again without one.
  bool release_is_lost = false;
};

// No sum of a space's sizes reaches 2^63, so they can be added up and subtracted unchecked.
struct Space {
  // After all that happened up to and at that time.
  Moment MomentAt(int64_t time_ns) const;
  const Level& LevelAt(int64_t time_ns) const { return levels[MomentAt(time_ns)]; }
  const Level& peak() const { return levels[peak_at]; }

  v1::MemoryClass memory_class = v1::MEMORY_CLASS_UNSPECIFIED;
  // Absent for pinned memory, and where the report does not say.
  std::optional<uint32_t> gpu;
  // Such as "GPU 0 tensors".
  std::string title;

  // In the order in which they were made.
  std::vector<Allocation> allocations;
  // An empty one at the recording's start, then one for each event.
  std::vector<Level> levels;
  // The first of the highest.
  Moment peak_at = 0;
  // Absent if nothing was ever held in reserve.
  std::optional<uint64_t> peak_reserved_bytes;
  uint64_t release_count = 0;
  // Allocated before the recording began. The levels include it.
  uint64_t earlier_bytes = 0;
  // What its processes still held when they, or the recording, ended.
  uint64_t unreleased_bytes = 0;

  // Those that are taken to have ended, because their events stopped while others' went on.
  std::vector<uint32_t> silent_processes;
  // Allocations whose release is missing, and releases whose allocation is.
  uint64_t unpaired_count = 0;
  // Events that were left out for their size.
  uint64_t oversized_count = 0;
};

struct Failure {
  // A SLICE_KIND_FAILED_ALLOCATION, or else the call that failed.
  const Slice* slice = nullptr;
  // 0 if only the call's result is known.
  uint64_t bytes = 0;
  // A place in Ledger::spaces, and one in that space's levels.
  uint32_t space = 0;
  Moment moment = 0;
  uint32_t process = 0;
  // The process got that much at once afterwards.
  bool recovered = false;
  // Null if the host could not tell.
  const v1::GpuOccupancy* occupancy = nullptr;
};

}  // namespace warpline::server::memory
