#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace warpline::collector {

// Values by a hash that is never 0, in a fixed space. Nothing is ever removed.
template <typename Value, size_t kSlots>
class HashTable {
 public:
  // Adds a zeroed value if there is none. Null once three quarters of the slots are taken.
  Value* Find(uint64_t hash) {
    size_t slot = hash % kSlots;
    while (hashes_[slot] != 0 && hashes_[slot] != hash) slot = (slot + 1) % kSlots;
    if (hashes_[slot] == 0) {
      if (size_ == kSlots / 4 * 3) return nullptr;
      hashes_[slot] = hash;
      ++size_;
    }
    return &values_[slot];
  }

 private:
  size_t size_ = 0;
  std::array<uint64_t, kSlots> hashes_{};
  std::array<Value, kSlots> values_{};
};

}  // namespace warpline::collector
