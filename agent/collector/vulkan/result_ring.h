#pragma once

#include <optional>

#include "agent/collector/vulkan/device.h"

namespace warpline::collector::vulkan {

// Memory into which a queue copies its queries' results, for the host to read without a call.
class ResultRing {
 public:
  // 64-bit words.
  static constexpr size_t kWords = size_t{1} << 19;

  explicit ResultRing(const Device* device) : device_(device) {}
  ResultRing(const ResultRing&) = delete;
  ~ResultRing();

  // The place of so many consecutive words. Nothing if the ring is full or cannot be made.
  std::optional<size_t> Take(size_t words);
  // What Release takes to free all that has been taken so far.
  size_t taken() const { return taken_; }
  void Release(size_t taken) { released_ = taken; }

  VkBuffer buffer() const { return buffer_; }
  uint64_t* At(size_t place) const { return words_ + place; }

 private:
  void Make();

  const Device* device_;
  bool tried_ = false;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  uint64_t* words_ = nullptr;
  size_t taken_ = 0;
  size_t released_ = 0;
};

}  // namespace warpline::collector::vulkan
