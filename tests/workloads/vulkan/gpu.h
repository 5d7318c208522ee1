// An instance and a device, and the objects made on them.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace vulkan_cases {

// Both end the program on a failure.
void Require(bool condition, const std::string& what);
void Check(VkResult result);

struct Queue {
  VkQueue handle = nullptr;
  uint32_t family = 0;
  VkQueueFlags flags = 0;
  std::mutex mutex;
};

struct Buffer {
  VkBuffer handle = nullptr;
  VkDeviceSize bytes = 0;
  // Empty for a buffer in the device's own memory.
  std::span<uint32_t> words;
};

enum class Setup {
  kUsual,
  kVulkan10,
  // The features are in a VkPhysicalDeviceFeatures2 that ends a chain in read-only memory.
  kReadOnlyFeatures,
};

class Gpu {
 public:
  explicit Gpu(Setup setup = Setup::kUsual);
  Gpu(const Gpu&) = delete;
  ~Gpu();

  // Calls a vkCreate function, and the vkDestroy function when the device goes.
  template <typename Info, typename Handle>
  Handle Make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
              void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const Info& info) {
    Handle handle = nullptr;
    Check(create(device, &info, nullptr, &handle));
    AtEnd([=, this] { destroy(device, handle, nullptr); });
    return handle;
  }
  void AtEnd(std::function<void()> action) { at_end_.push_back(std::move(action)); }

  // Filled with zeros, if the host can see it.
  Buffer MakeBuffer(uint32_t words, bool on_host = true);
  VkDeviceMemory Allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags);
  VkFence MakeFence();
  VkSemaphore MakeSemaphore(VkSemaphoreType type);
  // Leaves the fence ready for another submission.
  void Wait(VkFence fence) const;
  void Signal(VkSemaphore timeline, uint64_t value) const;
  void Name(VkObjectType type, const void* handle, const char* name) const;

  // The queue with `wanted` and without `unwanted`, or failing that the first.
  Queue& QueueWith(VkQueueFlags wanted, VkQueueFlags unwanted);

  VkDevice device = nullptr;
  VkPhysicalDeviceProperties properties = {};
  // One of each family that can draw, compute or copy. The first can do all three.
  std::deque<Queue> queues;

  PFN_vkCmdBeginDebugUtilsLabelEXT begin_label = nullptr;
  PFN_vkCmdEndDebugUtilsLabelEXT end_label = nullptr;
  PFN_vkCmdInsertDebugUtilsLabelEXT insert_label = nullptr;
  PFN_vkQueueBeginDebugUtilsLabelEXT begin_queue_label = nullptr;
  PFN_vkQueueEndDebugUtilsLabelEXT end_queue_label = nullptr;
  PFN_vkQueueInsertDebugUtilsLabelEXT insert_queue_label = nullptr;

 private:
  void CreateInstance(Setup setup);
  void ChooseDevice();
  void CreateDevice(Setup setup);

  VkInstance instance_ = nullptr;
  VkPhysicalDevice physical_ = nullptr;
  PFN_vkSetDebugUtilsObjectNameEXT set_name_ = nullptr;
  std::vector<std::function<void()>> at_end_;
};

}  // namespace vulkan_cases
