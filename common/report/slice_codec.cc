#include "common/report/slice_codec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace warpline {
namespace {

enum Column { kTrack, kLabel, kDuration, kGap, kLink, kValue, kObject, kColumnCount };
using Columns = std::array<std::vector<uint64_t>, kColumnCount>;

// A smaller plane does not repay an entropy table of its own.
constexpr size_t kOwnBlockSlices = 512;

// Differences wrap round, so every 64-bit value survives.
uint64_t Difference(uint64_t value, uint64_t base) {
  const uint64_t difference = value - base;
  return (difference << 1) ^ (0 - (difference >> 63));
}

uint64_t AddDifference(uint64_t base, uint64_t zigzag) {
  return base + ((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

uint64_t WrappedEnd(const Slice& slice) {
  return static_cast<uint64_t>(slice.start_ns) + static_cast<uint64_t>(slice.duration_ns);
}

void AppendPlanes(const std::vector<uint64_t>& column, EncodedSlices* out) {
  uint64_t all_bits = 0;
  for (const uint64_t value : column) all_bits |= value;
  const int planes = (static_cast<int>(std::bit_width(all_bits)) + 7) / 8;
  out->bytes.push_back(static_cast<char>(planes));
  for (int plane = 0; plane < planes; ++plane) {
    const size_t start = out->bytes.size();
    if (column.size() >= kOwnBlockSlices) out->breaks.push_back(start);
    out->bytes.resize(start + column.size());
    char* byte = out->bytes.data() + start;
    for (const uint64_t value : column) *byte++ = static_cast<char>(value >> (8 * plane));
  }
}

// Slices are decoded this many at a time, so that their columns stay in the cache.
constexpr size_t kTileSlices = 256;
using ColumnTile = std::array<uint64_t, kTileSlices>;

bool TakePlanes(std::string_view* bytes, size_t count, std::string_view* column) {
  if (bytes->empty()) return false;
  const size_t planes = static_cast<uint8_t>(bytes->front());
  bytes->remove_prefix(1);
  if (planes > sizeof(uint64_t) || bytes->size() < planes * count) return false;
  *column = bytes->substr(0, planes * count);
  bytes->remove_prefix(column->size());
  return true;
}

// The values from `first` on, of a column of `count`.
void JoinPlanes(std::string_view column, size_t count, size_t first, ColumnTile* tile) {
  tile->fill(0);
  // A copy of a fixed size lets the compiler use vector instructions.
  std::array<uint8_t, kTileSlices> plane{};
  for (size_t at = first, shift = 0; at < column.size(); at += count, shift += 8) {
    std::memcpy(plane.data(), column.data() + at, std::min(kTileSlices, count - first));
    for (size_t i = 0; i < kTileSlices; ++i) (*tile)[i] |= uint64_t{plane[i]} << shift;
  }
}

}  // namespace

EncodedSlices EncodeSlices(std::span<const Slice> slices) {
  const auto count = static_cast<uint32_t>(slices.size());
  Columns columns;
  for (std::vector<uint64_t>& column : columns) column.resize(count);
  Slice previous;
  for (uint32_t i = 0; i < count; ++i) {
    const Slice& slice = slices[i];
    columns[kTrack][i] = Difference(slice.track, previous.track);
    columns[kLabel][i] = slice.label;
    columns[kDuration][i] = slice.duration_ns;
    columns[kGap][i] = Difference(slice.start_ns, WrappedEnd(previous));
    columns[kLink][i] = Difference(slice.link, previous.link);
    columns[kValue][i] = slice.value;
    columns[kObject][i] = Difference(slice.object, previous.object);
    previous = slice;
  }
  EncodedSlices out;
  out.bytes.assign(reinterpret_cast<const char*>(&count), sizeof count);
  for (const std::vector<uint64_t>& column : columns) AppendPlanes(column, &out);
  return out;
}

Status DecodeSlices(std::string_view bytes, std::vector<Slice>* slices) {
  Status malformed(Code::kDataLoss, "its columns are malformed");
  uint32_t count = 0;
  if (bytes.size() < sizeof count) return malformed;
  std::memcpy(&count, bytes.data(), sizeof count);
  bytes.remove_prefix(sizeof count);
  if (count > kMaxSlicesPerChunk) return malformed;

  // Columns after these are a later version's, and are ignored.
  std::array<std::string_view, kColumnCount> planes;
  for (std::string_view& column : planes) {
    if (!TakePlanes(&bytes, count, &column)) return malformed;
  }
  slices->resize(count);
  std::array<ColumnTile, kColumnCount> columns{};
  Slice previous;
  for (uint32_t at = 0; at < count; ++at) {
    const size_t i = at % kTileSlices;
    for (size_t column = 0; i == 0 && column < kColumnCount; ++column) {
      JoinPlanes(planes[column], count, at, &columns[column]);
    }
    previous = {
        .start_ns = static_cast<int64_t>(AddDifference(WrappedEnd(previous), columns[kGap][i])),
        .duration_ns = static_cast<int64_t>(columns[kDuration][i]),
        .link = AddDifference(previous.link, columns[kLink][i]),
        .value = columns[kValue][i],
        .object = AddDifference(previous.object, columns[kObject][i]),
        .track = static_cast<uint32_t>(AddDifference(previous.track, columns[kTrack][i])),
        .label = static_cast<uint32_t>(columns[kLabel][i]),
    };
    (*slices)[at] = previous;
  }
  return {};
}

}  // namespace warpline
