#pragma once

#include "agent/collector/vulkan/device.h"
#include "agent/collector/vulkan/script.h"

namespace warpline::collector::vulkan {

// The command buffers that the layer adds to one queue's submissions. Only the thread that is
// submitting uses it.
class OwnCommands {
 public:
  OwnCommands(const Device* device, uint32_t family) : device_(device), family_(family) {}
  OwnCommands(const OwnCommands&) = delete;
  ~OwnCommands();

  // These two return null if the driver has no memory.
  VkCommandBuffer Reset(const QueryLists& queries);
  // Copies the results to the words that follow `place`, and then makes the word there nonzero.
  VkCommandBuffer Fetch(const QueryLists& queries, VkBuffer buffer, size_t place);

  // After each submission.
  void Submitted(VkQueue queue);

 private:
  VkCommandBuffer Begin();
  VkCommandBuffer End(VkCommandBuffer buffer) const;
  VkCommandBuffer Allocate();
  void Reclaim();
  void Barrier(VkCommandBuffer buffer) const;

  const Device* device_;
  uint32_t family_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  Vector<VkCommandBuffer> idle_;
  // In order of use. The first `fenced_` have ended once `fence_` is signalled.
  Vector<VkCommandBuffer> used_;
  size_t fenced_ = 0;
  VkFence fence_ = VK_NULL_HANDLE;
};

}  // namespace warpline::collector::vulkan
