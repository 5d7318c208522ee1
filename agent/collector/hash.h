#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace warpline::collector {

// Never 0. std::hash would need the C++ runtime.
inline uint64_t HashText(std::string_view text) {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  uint64_t hash = text.size();
  for (size_t at = 0; at < text.size(); at += sizeof hash) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + at, std::min(sizeof word, text.size() - at));
    hash = (hash ^ word) * kOddMultiplier;
    hash ^= hash >> 32;
  }
  return hash != 0 ? hash : 1;
}

}  // namespace warpline::collector
