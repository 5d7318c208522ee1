// The records of an index file, in the machine's byte order. docs/timeline-index.md gives the
// whole.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace warpline::server {

constexpr std::array<char, 8> kIndexMagic = {'W', 'L', 'I', 'N', 'D', 'E', 'X', '\n'};
// Raised with any change to what a report's index holds, so that older ones are built again.
constexpr uint32_t kIndexVersion = 7;

constexpr uint32_t kBlockSlices = 64;
constexpr uint32_t kNodeChildren = 8;

// A part of the file. Each begins at a multiple of 8.
struct IndexSection {
  uint64_t offset;
  uint64_t bytes;
};

template <typename Record>
std::span<const Record> RecordsOf(const char* file, const IndexSection& section) {
  return {reinterpret_cast<const Record*>(file + section.offset), section.bytes / sizeof(Record)};
}

// The file of idle causes has one too. There `timeline` is empty, `tables` and `idle_causes` go on
// from the index's, and `rows` holds the id, in 32 bits, of the row that each lane replaces.
struct IndexHeader {
  std::array<char, 8> magic;
  uint64_t version;
  uint64_t file_bytes;
  uint64_t report_bytes;
  // A v1::Timeline and a v1::Metadata.
  IndexSection timeline;
  IndexSection tables;
  // A byte for each label.
  IndexSection idle_causes;
  IndexSection rows;
  IndexSection lanes;
};

struct RowRecord {
  uint32_t first_lane;
  uint32_t lane_count;
};

struct LaneRecord {
  // Of its blocks' offsets, which its LaneNodes and then its LaneBounds follow.
  uint64_t offset;
  uint32_t size;
  uint32_t track;
  // ZoomLevels, finest first.
  IndexSection zoom_levels;
};

enum class LaneColumn { kStart, kDuration, kLabel, kLink, kValue, kObject };
constexpr uint32_t kLaneColumns = 6;

// The columns follow it. Each holds differences from its least value, in as few bytes as they need.
struct BlockHeader {
  std::array<uint64_t, kLaneColumns> least;
  // The sum of the widths of the columns before each, and of all.
  std::array<uint8_t, kLaneColumns + 1> widths_before;
  uint8_t size;
};

// Sums up a run of a lane's slices: a block, or kNodeChildren nodes of the level below.
struct LaneNode {
  void Add(const LaneNode& later) {
    last_start_ns = later.last_start_ns;
    end_ns = later.end_ns > end_ns ? later.end_ns : end_ns;
    covered_ns += later.covered_ns;
    if (later.longest_ns <= longest_ns) return;
    longest_ns = later.longest_ns;
    longest = later.longest;
    longest_label = later.longest_label;
  }

  int64_t last_start_ns = INT64_MIN;
  int64_t end_ns = INT64_MIN;
  int64_t covered_ns = 0;
  // The first of the longest.
  int64_t longest_ns = -1;
  uint32_t longest = 0;
  uint32_t longest_label = 0;
};

// The slices from `first` to before `end`.
struct LaneRun {
  void Add(const LaneRun& next) {
    end = next.end;
    sums.Add(next.sums);
  }

  uint32_t first = 0;
  uint32_t end = 0;
  int64_t start_ns = 0;
  LaneNode sums;
};

// A LaneRun for each bucket of this width in which a slice starts.
struct ZoomLevel {
  int64_t bucket_ns;
  IndexSection runs;
};

// Beside each LaneNode: a counter's values, or other slices' links without 0.
struct LaneBounds {
  void Add(const LaneBounds& other) {
    least = other.least < least ? other.least : least;
    most = other.most > most ? other.most : most;
  }

  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
};

}  // namespace warpline::server
