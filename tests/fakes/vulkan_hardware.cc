// A Vulkan layer that makes lavapipe look like a GPU, without calibrated timestamps. It says how
// many queries were reset and copied by each means.

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "tests/fakes/vulkan_layer.h"

namespace fake_layer {
namespace {

std::atomic<uint32_t> reset_on_host;
std::atomic<uint32_t> copied_on_queue;

void GetPhysicalDeviceProperties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties* properties) {
  FAKE_BELOW(GetPhysicalDeviceProperties)(gpu, properties);
  properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice gpu, const char* layer,
                                            uint32_t* count, VkExtensionProperties* list) {
  const VkResult result = FAKE_BELOW(EnumerateDeviceExtensionProperties)(gpu, layer, count, list);
  const auto calibrates = [](const VkExtensionProperties& extension) {
    return std::string_view(extension.extensionName).ends_with("_calibrated_timestamps");
  };
  if (list != nullptr) *count = std::remove_if(list, list + *count, calibrates) - list;
  return result;
}

void ResetQueryPool(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count) {
  reset_on_host += count;
  FAKE_BELOW(ResetQueryPoolEXT)(device, pool, first, count);
}

template <typename... Rest>
void CopyResults(VkCommandBuffer buffer, VkQueryPool pool, uint32_t first, uint32_t count,
                 Rest... rest) {
  copied_on_queue += count;
  FAKE_BELOW(CmdCopyQueryPoolResults)(buffer, pool, first, count, rest...);
}

void DestroyDevice(VkDevice device, const VkAllocationCallbacks* allocator) {
  std::fprintf(stderr, "%u reset on the host, %u copied on the queue\n", reset_on_host.load(),
               copied_on_queue.load());
  FAKE_BELOW(DestroyDevice)(device, allocator);
}

}  // namespace

PFN_vkVoidFunction FindHook(const char* name) {
  FAKE_HOOK(GetPhysicalDeviceProperties, GetPhysicalDeviceProperties)
  FAKE_HOOK(EnumerateDeviceExtensionProperties, EnumerateDeviceExtensionProperties)
  FAKE_HOOK(ResetQueryPoolEXT, ResetQueryPool)
  FAKE_HOOK(CmdCopyQueryPoolResults, CopyResults)
  FAKE_HOOK(DestroyDevice, DestroyDevice)
  return nullptr;
}

}  // namespace fake_layer
