#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

namespace warpline::server {

// A union of address ranges. Adding n of them takes n log n in all, however they overlap.
class AddressSet {
 public:
  // Adds [first, end), and returns how many of those addresses it held already.
  uint64_t Add(uint64_t first, uint64_t end) {
    if (first >= end) return 0;
    auto next = ends_.upper_bound(first);
    const auto joined = next != ends_.begin() && std::prev(next)->second >= first
                            ? std::prev(next)
                            : ends_.emplace_hint(next, first, first);
    uint64_t held = std::min(joined->second, end) - first;
    for (; next != ends_.end() && next->first <= end; next = ends_.erase(next)) {
      held += std::min(next->second, end) - next->first;
      joined->second = next->second;
    }
    joined->second = std::max(joined->second, end);
    return held;
  }

  bool Holds(uint64_t address) const {
    const auto next = ends_.upper_bound(address);
    return next != ends_.begin() && std::prev(next)->second > address;
  }

 private:
  // By first address. No two touch.
  std::map<uint64_t, uint64_t> ends_;
};

}  // namespace warpline::server
