// What the fake Vulkan layers share. Each serves one instance and one device at a time.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

#include <string_view>

namespace fake_layer {

// Each layer defines this: its own version of a function, or null.
PFN_vkVoidFunction FindHook(const char* name);

#define FAKE_HOOK(function, ...)                                                             \
  if (std::string_view(name) == "vk" #function) {                                            \
    return reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_vk##function>(__VA_ARGS__)); \
  }

PFN_vkVoidFunction FindBelow(const char* name);
#define FAKE_BELOW(function) reinterpret_cast<PFN_vk##function>(FindBelow("vk" #function))

VkResult CreateDeviceBelow(VkPhysicalDevice gpu, const VkDeviceCreateInfo* info,
                           const VkAllocationCallbacks* allocator, VkDevice* device);

template <typename Structure>
Structure* FindInChain(const void* next, VkStructureType type) {
  const auto* link = static_cast<const VkBaseInStructure*>(next);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<Structure*>(const_cast<VkBaseInStructure*>(link));
}

}  // namespace fake_layer
