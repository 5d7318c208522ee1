// What the layer knows of one VkInstance.
#pragma once

#include "agent/collector/vulkan/chain.h"

namespace warpline::collector::vulkan {

struct Instance {
  VkInstance handle;
  PFN_vkGetInstanceProcAddr next_address;
  InstanceFunctions next;
  // False without a run that asks for Vulkan. The layer then changes nothing.
  bool traced;
};

// The loader's table, which an instance shares with its physical devices, and a device with its
// queues and command buffers.
inline const void* DispatchKeyOf(const void* handle) {
  return *static_cast<const void* const*>(handle);
}

// `handle` is a VkInstance or a VkPhysicalDevice.
Instance* InstanceOf(const void* handle);

// What the loader tells the layers, in the chain of an instance's or a device's creation.
template <typename Message>
Message* FindLoaderMessage(const void* chain, VkStructureType type, VkLayerFunction function) {
  const auto* message = FindInChain<Message>(chain, type);
  while (message != nullptr && message->function != function) {
    message = FindInChain<Message>(message->pNext, type);
  }
  return const_cast<Message*>(message);
}

}  // namespace warpline::collector::vulkan
