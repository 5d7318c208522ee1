// CPython's line tables and strings, from bytes that may hold anything. Needs no C++ runtime.
#pragma once

#include "agent/cpu/python/layout.h"

namespace warpline::cpython {

// 3.10: pairs of a length in bytes and a change of line.
inline int64_t LineFromPairs(const uint8_t* at, const uint8_t* end, int64_t line,
                             int64_t instruction) {
  constexpr int kNoLine = -128;
  for (int64_t covered = 0; end - at >= 2; at += 2) {
    const int change = at[1] < 128 ? at[1] : at[1] - 256;
    if (change != kNoLine) line += change;
    covered += at[0];
    if (covered / kInstructionBytes > instruction) return line;
  }
  return -1;
}

inline int64_t SignedVarint(const uint8_t* at, const uint8_t* end) {
  int64_t value = 0;
  for (int shift = 0; at < end && shift < 36; shift += 6, ++at) {
    value |= int64_t{*at & 63} << shift;
    if ((*at & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

// From 3.11: entries whose first byte alone has its top bit set, and gives their form and length.
inline int64_t LineFromLocations(const uint8_t* at, const uint8_t* end, int64_t line,
                                 int64_t instruction) {
  for (int64_t covered = 0; at < end; ++at) {
    if ((*at & 128) == 0) continue;
    const int form = (*at >> 3) & 15;
    if (form == 11 || form == 12) line += form - 10;
    if (form == 13 || form == 14) line += SignedVarint(at + 1, end);
    covered += (*at & 7) + 1;
    if (covered > instruction) return line;
  }
  return -1;
}

// An instruction without a line of its own, such as a loop's jump, gets the one before it.
// 0 if the table does not reach the instruction.
inline uint32_t LineOf(const Layout& layout, const char* table, size_t size, int32_t first_line,
                       int64_t instruction) {
  const auto* at = reinterpret_cast<const uint8_t*>(table);
  int64_t line = first_line;
  if (instruction >= 0) {
    line = layout.minor == 10 ? LineFromPairs(at, at + size, line, instruction)
                              : LineFromLocations(at, at + size, line, instruction);
  }
  return line > 0 && line <= INT32_MAX ? static_cast<uint32_t>(line) : 0;
}

// Longer names and paths are cut.
inline constexpr size_t kMaxCharacters = 512;
inline constexpr size_t kMaxTextBytes = 4 * kMaxCharacters;

struct StringShape {
  int offset = 0;
  // Of a character; 0 if the string does not hold its own characters.
  size_t width = 0;
  size_t length = 0;
};

inline StringShape ParseString(const Layout& layout, const char* header) {
  const auto state = Field<uint8_t>(header, kStringState);
  const size_t width = (state >> 2) & 7;
  const bool compact = (state & 32) != 0;
  const bool ascii = (state & 64) != 0;
  if (!compact || (width != 1 && width != 2 && width != 4)) return {};
  const uint64_t length = Field(header, kObjectSize);
  return {ascii ? layout.ascii_text : layout.unicode_text, width,
          length < kMaxCharacters ? length : kMaxCharacters};
}

// Writes at most kMaxTextBytes of valid UTF-8, and returns how many.
inline size_t ToUtf8(const StringShape& shape, const char* characters, char* out) {
  size_t size = 0;
  for (size_t i = 0; i < shape.length; ++i) {
    const int at = static_cast<int>(i * shape.width);
    uint32_t point = shape.width == 1   ? Field<uint8_t>(characters, at)
                     : shape.width == 2 ? Field<uint16_t>(characters, at)
                                        : Field<uint32_t>(characters, at);
    if (point < 0x80) {
      out[size++] = static_cast<char>(point);
      continue;
    }
    if (point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) point = 0xfffd;
    int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    out[size++] = static_cast<char>((0xff80 >> more) | (point >> (6 * more)));
    while (more-- > 0) out[size++] = static_cast<char>(0x80 | ((point >> (6 * more)) & 63));
  }
  return size;
}

}  // namespace warpline::cpython
