#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "agent/collector/block_writer.h"

namespace warpline::collector::vulkan {

// Longer names and labels are cut.
constexpr size_t kMaxNameBytes = 255;

// What the program calls an object or a label.
class Name {
 public:
  void Set(std::string_view text) {
    size_ = std::min(text.size(), kMaxNameBytes);
    std::copy_n(text.begin(), size_, bytes_.begin());
  }
  void Set(const char* text) { Set(BoundedText(text, kMaxNameBytes)); }

  std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  uint8_t size_ = 0;
  std::array<char, kMaxNameBytes> bytes_{};
};

}  // namespace warpline::collector::vulkan
