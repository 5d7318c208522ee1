// What the layer knows of one VkDevice.
#pragma once

#include <atomic>

#include "agent/collector/vulkan/functions.h"

namespace warpline::collector::vulkan {

struct Device {
  VkDevice handle;
  DeviceFunctions next;
  // From DescribeDevice.
  uint32_t number;
  // VK_KHR_pipeline_executable_properties and its feature are on.
  bool tells_of_executables;
  // The state of pipelines.h.
  struct Pipelines* pipelines;
};

// `handle` is a VkDevice, a VkQueue or a VkCommandBuffer. Never null for one that has a hook.
Device* DeviceOf(const void* handle);

}  // namespace warpline::collector::vulkan
