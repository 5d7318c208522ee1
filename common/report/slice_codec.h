// Slices as delta-coded columns, each split into byte planes (docs/report-format.md).
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/report/slice.h"
#include "common/status.h"

namespace warpline {

constexpr size_t kMaxSlicesPerChunk = size_t{1} << 16;

struct EncodedSlices {
  std::string bytes;
  // Where each large plane starts, for ChunkPacker.
  std::vector<size_t> breaks;
};

// Takes at most kMaxSlicesPerChunk. They come out smallest when grouped by track, in time order.
EncodedSlices EncodeSlices(std::span<const Slice> slices);
// Replaces the contents of `slices`.
Status DecodeSlices(std::string_view bytes, std::vector<Slice>* slices);

}  // namespace warpline
