// What the Chrome and Perfetto exports say of an event of memory.
#pragma once

#include "common/text.h"
#include "server/trace/memory_tracks.h"
#include "server/trace/trace.h"

namespace warpline::server {

// Beside its bytes and its kind of memory. `count(key, number)` and `text(key, word)` add one
// argument each, and `text` must leave out an empty word.
template <typename Count, typename Text>
void AddMemoryArguments(const Trace& trace, const Slice& slice, Count count, Text text) {
  const v1::Track& track = trace.TrackOf(slice);
  if (!IsMemoryTrack(track.kind())) return;
  const v1::Label& label = trace.LabelOf(slice);
  const v1::SliceKind kind = label.kind();
  if (track.kind() == v1::TRACK_KIND_TENSORS) count("thread", track.thread());
  if (IsProcessExit(track.kind(), kind)) count("exit_unseen", slice.value);
  if (IsPageFault(kind)) count("faults", slice.value);
  if (slice.object != 0) {
    count(kind == v1::SLICE_KIND_RESERVATION ? "tensor_bytes" : "address", slice.object);
  }
  text("allocator", WordForAllocator(label.transfer().allocator()));
  text("cause", WordForMigrationCause(label.transfer().cause()));
  if (!label.has_occupancy()) return;
  const v1::GpuOccupancy& occupancy = label.occupancy();
  count("total_bytes", occupancy.total_bytes());
  if (occupancy.has_free_bytes()) count("free_bytes", occupancy.free_bytes());
  if (occupancy.has_own_bytes()) count("own_bytes", occupancy.own_bytes());
  if (occupancy.has_others_bytes()) count("others_bytes", occupancy.others_bytes());
}

// Empty for a track of another kind.
inline std::string TitleOfMemoryTrack(const v1::Track& track) {
  switch (track.kind()) {
    case v1::TRACK_KIND_MEMORY:
      return "Allocations";
    case v1::TRACK_KIND_TENSORS:
      return Format("Tensors of thread {}", track.thread());
    case v1::TRACK_KIND_PAGING:
      return TitleOfPagingTrack(track);
    default:
      return "";
  }
}

}  // namespace warpline::server
