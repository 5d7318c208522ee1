// What the layer knows of one VkDevice.
#pragma once

#include <atomic>

#include "agent/collector/layers/handle_map.h"
#include "agent/collector/vulkan/device_setup.h"
#include "agent/collector/vulkan/queries.h"
#include "agent/collector/vulkan/render_passes.h"

namespace warpline::collector::vulkan {

struct Device : Abilities {
  VkDevice handle = nullptr;
  const Instance* instance = nullptr;
  // As its instance is. If not, only `next_address` and `next` are set.
  bool traced = false;
  PFN_vkGetDeviceProcAddr next_address = nullptr;
  DeviceFunctions next{};
  // Makes a command buffer of the layer's own fit for the layers below.
  PFN_vkSetDeviceLoaderData adopt = nullptr;
  // From DescribeDevice.
  uint32_t number = 0;

  Vector<class Queue*> queues;
  QueryStore queries;
  // The program has a pool of its own for them, and two such queries cannot be open at once.
  std::atomic<bool> program_counts_statistics = false;
  HandleMap<struct CommandPool*> command_pools;
  HandleMap<RenderPassFacts> render_passes;
  // The state of pipelines.h.
  struct Pipelines* pipelines = nullptr;
};

// `handle` is a VkDevice, a VkQueue or a VkCommandBuffer. Never null for one that has a hook.
Device* DeviceOf(const void* handle);

// Sends the agent the work that has ended on the device's queues. It never waits for the GPU.
void ReadFinishedWork(const Device& device);

// For devices that the program has not destroyed, and whose driver is about to be unloaded.
void AbandonDevicesOf(const Instance* instance);

VkResult CreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* handle);
void DestroyDevice(VkDevice handle, const VkAllocationCallbacks* allocator);

}  // namespace warpline::collector::vulkan
