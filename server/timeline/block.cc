#include "server/timeline/block.h"

#include <algorithm>
#include <bit>

namespace warpline::server {
namespace {

// Returns where the column ends. It may write up to eight bytes past that.
template <typename Field>
char* PackColumn(std::span<const Slice> slices, Field Slice::*field, LaneColumn column,
                 BlockHeader* header, char* out) {
  Field least = slices.front().*field;
  Field most = least;
  for (const Slice& slice : slices) {
    least = std::min(least, slice.*field);
    most = std::max(most, slice.*field);
  }
  const auto base = static_cast<uint64_t>(least);
  const size_t width = (std::bit_width(static_cast<uint64_t>(most) - base) + 7) / 8;
  const auto at = static_cast<size_t>(column);
  header->least[at] = base;
  header->widths_before[at + 1] = header->widths_before[at] + width;
  if (width == 0) return out;
  for (const Slice& slice : slices) {
    const uint64_t difference = static_cast<uint64_t>(slice.*field) - base;
    std::memcpy(out, &difference, sizeof difference);
    out += width;
  }
  return out;
}

}  // namespace

void AppendBlock(std::span<const Slice> slices, std::string* bytes) {
  BlockHeader header{};
  header.size = slices.size();
  std::array<char, kMaxBlockBytes + sizeof(uint64_t)> block;
  char* out = block.data() + sizeof header;
  out = PackColumn(slices, &Slice::start_ns, LaneColumn::kStart, &header, out);
  out = PackColumn(slices, &Slice::duration_ns, LaneColumn::kDuration, &header, out);
  out = PackColumn(slices, &Slice::label, LaneColumn::kLabel, &header, out);
  out = PackColumn(slices, &Slice::link, LaneColumn::kLink, &header, out);
  out = PackColumn(slices, &Slice::value, LaneColumn::kValue, &header, out);
  out = PackColumn(slices, &Slice::object, LaneColumn::kObject, &header, out);
  std::memset(out, 0, sizeof(uint64_t));
  std::memcpy(block.data(), &header, sizeof header);
  bytes->append(block.data(), BlockBytes(header));
}

}  // namespace warpline::server
