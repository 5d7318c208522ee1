#pragma once

#include <bit>
#include <cstdint>

namespace warpline {

// One event on a track: a kernel, a call, a range. A mark is a slice of no duration.
struct Slice {
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  // Shared by a call and everything that it caused, and unique to them in the report; 0 for none.
  uint64_t link = 0;
  // What these two hold depends on the label's SliceKind.
  uint64_t value = 0;
  uint64_t object = 0;
  uint32_t track = 0;
  uint32_t label = 0;

  int64_t end_ns() const { return start_ns + duration_ns; }
  bool operator==(const Slice&) const = default;
};

// The `value` of a SLICE_KIND_READING, and back.
inline uint64_t PackReading(double reading) { return std::bit_cast<uint64_t>(reading); }
inline double ReadingOf(const Slice& slice) { return std::bit_cast<double>(slice.value); }

// No time in a report is negative or later than this (146 years), so a sum of two cannot overflow.
constexpr int64_t kMaxTimeNs = int64_t{1} << 62;

inline bool HasValidTimes(const Slice& slice) {
  return slice.start_ns >= 0 && slice.duration_ns >= 0 &&
         slice.duration_ns < kMaxTimeNs - slice.start_ns;
}

// What one report may hold. A writer drops and counts the excess, and a reader refuses it.
constexpr uint64_t kMaxSlices = 100'000'000;
constexpr uint32_t kMaxLabels = 1'000'000;
constexpr uint32_t kMaxTracks = 250'000;
constexpr uint32_t kMaxFrames = 2'000'000;
constexpr uint32_t kMaxStacks = 10'000'000;
constexpr uint32_t kMaxThreadCounts = 1'000'000;
constexpr uint64_t kMaxStringBytes = uint64_t{128} << 20;
// Of measurements, samples and source files together.
constexpr uint64_t kMaxCounterBytes = uint64_t{256} << 20;
// The least that one of them is charged, so that the limit also bounds their number.
constexpr uint64_t kMinCounterEntryBytes = 256;

}  // namespace warpline
