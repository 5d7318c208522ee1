// Up to kBlockSlices slices of one track, as packed columns that can be read in any order.
#pragma once

#include <cstring>
#include <span>
#include <string>

#include "common/report/slice.h"
#include "server/timeline/format.h"

namespace warpline::server {

constexpr size_t kMaxBlockBytes =
    sizeof(BlockHeader) + sizeof(uint64_t) * kLaneColumns * kBlockSlices;

// With its header, and padded to a multiple of 8.
inline size_t BlockBytes(const BlockHeader& header) {
  return sizeof header + (size_t{header.widths_before.back()} * header.size + 7) / 8 * 8;
}

inline LaneNode NodeOf(const Slice& slice, uint32_t index) {
  return {slice.start_ns, slice.end_ns(), slice.duration_ns, slice.duration_ns, index, slice.label};
}

// There must be at least one slice.
void AppendBlock(std::span<const Slice> slices, std::string* bytes);

class LaneBlock {
 public:
  class Column {
   public:
    [[gnu::always_inline]] Column(const BlockHeader* header, LaneColumn column) {
      const auto at = static_cast<size_t>(column);
      const size_t before = header->widths_before[at];
      data_ = reinterpret_cast<const char*>(header + 1) + before * header->size;
      width_ = header->widths_before[at + 1] - before;
      mask_ = width_ == 0 ? 0 : UINT64_MAX >> (64 - 8 * width_);
      least_ = header->least[at];
    }

    // It reads eight bytes whatever the width, so eight must follow the block.
    uint64_t operator[](size_t at) const {
      uint64_t word = 0;
      std::memcpy(&word, data_ + at * width_, sizeof word);
      return least_ + (word & mask_);
    }

   private:
    const char* data_;
    size_t width_;
    uint64_t mask_;
    uint64_t least_;
  };

  [[gnu::always_inline]] LaneBlock(const BlockHeader* header, uint32_t track)
      : start_(header, LaneColumn::kStart),
        duration_(header, LaneColumn::kDuration),
        label_(header, LaneColumn::kLabel),
        link_(header, LaneColumn::kLink),
        value_(header, LaneColumn::kValue),
        object_(header, LaneColumn::kObject),
        track_(track) {}

  [[gnu::always_inline]] Slice operator[](size_t at) const {
    return {.start_ns = static_cast<int64_t>(start_[at]),
            .duration_ns = static_cast<int64_t>(duration_[at]),
            .link = link_[at],
            .value = value_[at],
            .object = object_[at],
            .track = track_,
            .label = static_cast<uint32_t>(label_[at])};
  }

 private:
  Column start_, duration_, label_, link_, value_, object_;
  uint32_t track_;
};

}  // namespace warpline::server
