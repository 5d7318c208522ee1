#pragma once

#include <span>
#include <vector>

#include "common/file.h"
#include "server/timeline/block.h"

namespace warpline::server {

// Appends to an index file through a buffer. A failed write shows in status(), and ends writing.
class IndexWriter {
 public:
  explicit IndexWriter(File file) : file_(std::move(file)), buffer_(sizeof(IndexHeader), '\0') {}

  const Status& status() const { return status_; }
  // Each returns where it put its argument.
  uint64_t AddBlock(std::span<const Slice> slices);
  IndexSection AddBytes(std::string_view bytes);
  template <typename Record>
  IndexSection AddRecords(const std::vector<Record>& records) {
    return AddBytes(
        {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)});
  }

  Status Flush();
  // Sets the header's magic, version and size.
  Status Finish(IndexHeader header);

 private:
  File file_;
  Status status_;
  uint64_t flushed_bytes_ = 0;
  std::string buffer_;
};

struct WrittenRow {
  std::vector<LaneRecord> lanes;
  uint64_t event_count = 0;
  // Slices that found no free lane, and overlap others in the last.
  uint64_t crowded_count = 0;
  // A counter's.
  uint64_t max_value = 0;
};

// Lays one row's slices out in lanes, and writes those. It keeps about a byte for each slice.
class RowWriter {
 public:
  enum class Kind { kSlices, kCounter };

  RowWriter(IndexWriter* out, Kind kind, uint32_t track, uint32_t max_lanes)
      : out_(out), kind_(kind), track_(track), max_lanes_(max_lanes) {}

  // In order of start. A slice takes the first lane that is free, which is its depth if they nest.
  void Add(const Slice& slice) {
    size_t at = 0;
    while (at < free_ns_.size() && free_ns_[at] > slice.start_ns) ++at;
    if (at == free_ns_.size()) at = AddLane();
    free_ns_[at] = std::max(free_ns_[at], slice.end_ns());
    OpenLane& lane = lanes_[at];
    lane.pending.push_back(slice);
    if (lane.pending.size() == kBlockSlices) WriteBlock(&lane);
  }

  WrittenRow Finish() &&;

 private:
  struct OpenLane {
    uint32_t size = 0;
    std::vector<Slice> pending;
    std::vector<uint64_t> blocks;
    std::vector<LaneNode> nodes;
    std::vector<LaneBounds> bounds;
  };

  // Returns the last lane, new if there is room.
  size_t AddLane();
  void WriteBlock(OpenLane* lane);

  IndexWriter* out_;
  Kind kind_;
  uint32_t track_;
  uint32_t max_lanes_;
  std::vector<int64_t> free_ns_;
  std::vector<OpenLane> lanes_;
  WrittenRow row_;
};

}  // namespace warpline::server
