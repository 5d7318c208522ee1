#include "server/timeline/index_writer.h"

#include <algorithm>

namespace warpline::server {
namespace {

// Appends the levels above those given, up to a single root.
template <typename Node>
void GrowTree(std::vector<Node>* nodes) {
  for (size_t first = 0, end = nodes->size(); end - first > 1; end = nodes->size()) {
    while (first < end) {
      Node parent;
      for (const size_t last = std::min(end, first + kNodeChildren); first < last; ++first) {
        parent.Add((*nodes)[first]);
      }
      nodes->push_back(parent);
    }
  }
}

}  // namespace

uint64_t IndexWriter::AddBlock(std::span<const Slice> slices) {
  if (buffer_.size() >= kTransferBytes) Flush().Ignore();
  const uint64_t offset = flushed_bytes_ + buffer_.size();
  AppendBlock(slices, &buffer_);
  return offset;
}

IndexSection IndexWriter::AddBytes(std::string_view bytes) {
  const IndexSection section = {flushed_bytes_ + buffer_.size(), bytes.size()};
  for (size_t at = 0; at < bytes.size(); at += kTransferBytes) {
    if (buffer_.size() >= kTransferBytes) Flush().Ignore();
    buffer_.append(bytes.substr(at, kTransferBytes));
  }
  buffer_.append((8 - bytes.size() % 8) % 8, '\0');
  return section;
}

Status IndexWriter::Flush() {
  if (status_.ok()) status_ = file_.WriteAt(flushed_bytes_, buffer_);
  flushed_bytes_ += buffer_.size();
  buffer_.clear();
  return status_;
}

Status IndexWriter::Finish(IndexHeader header) {
  RETURN_IF_ERROR(Flush());
  header.magic = kIndexMagic;
  header.version = kIndexVersion;
  header.file_bytes = flushed_bytes_;
  return file_.WriteAt(0, {reinterpret_cast<const char*>(&header), sizeof header});
}

size_t RowWriter::AddLane() {
  if (lanes_.size() < max_lanes_) {
    lanes_.emplace_back();
    free_ns_.push_back(INT64_MIN);
  } else {
    ++row_.crowded_count;
  }
  return lanes_.size() - 1;
}

void RowWriter::WriteBlock(OpenLane* lane) {
  LaneNode node;
  LaneBounds bounds;
  uint32_t index = lane->size;
  for (const Slice& slice : lane->pending) {
    node.Add(NodeOf(slice, index++));
    if (kind_ == Kind::kCounter) {
      bounds.Add({slice.value, slice.value});
    } else if (slice.link != 0) {
      bounds.Add({slice.link, slice.link});
    }
  }
  lane->size = index;
  lane->blocks.push_back(out_->AddBlock(lane->pending));
  lane->nodes.push_back(node);
  lane->bounds.push_back(bounds);
  lane->pending.clear();
}

WrittenRow RowWriter::Finish() && {
  for (OpenLane& lane : lanes_) {
    if (!lane.pending.empty()) WriteBlock(&lane);
    GrowTree(&lane.nodes);
    GrowTree(&lane.bounds);
    row_.lanes.push_back({out_->AddRecords(lane.blocks).offset, lane.size, track_, {}});
    out_->AddRecords(lane.nodes);
    out_->AddRecords(lane.bounds);
    row_.event_count += lane.size;
    if (kind_ == Kind::kCounter) row_.max_value = lane.bounds.back().most;
  }
  lanes_.clear();
  return std::move(row_);
}

}  // namespace warpline::server
