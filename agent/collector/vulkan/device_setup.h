// What a GPU can do for the layer, and what the layer adds to a device's creation to get it.
#pragma once

#include <array>

#include "agent/collector/vulkan/instance.h"

namespace warpline::collector::vulkan {

// Who can reset a queue family's queries and fetch their results. With neither, it is not timed.
struct Timing {
  // It costs the GPU nothing, but cannot serve a command buffer that may still be pending.
  bool on_host = false;
  // By commands that the layer adds to a submission. A queue for transfers alone has none.
  bool on_queue = false;
};

struct QueueFamily {
  VkQueueFlags flags = 0;
  uint32_t timestamp_bits = 0;
  Timing timing;
};

struct Abilities {
  QueueFamily FamilyOf(uint32_t index) const {
    return index < families.size() ? families[index] : QueueFamily{};
  }

  std::array<QueueFamily, 16> families{};
  VkPhysicalDeviceMemoryProperties memory{};
  double tick_ns = 1;
  // VK_EXT_calibrated_timestamps is on, and knows CLOCK_MONOTONIC.
  bool calibrates = false;
  // With pipeline statistics queries.
  bool counts_draws = false;
  bool counts_dispatches = false;
  // VK_KHR_pipeline_executable_properties and its feature are on.
  bool tells_of_executables = false;
};

class DeviceSetup {
 public:
  DeviceSetup(const Instance& instance, VkPhysicalDevice gpu, const VkDeviceCreateInfo& info);

  // It points into this object.
  const VkDeviceCreateInfo& info() const { return info_; }
  const Abilities& abilities() const { return abilities_; }
  // Tells the agent of the GPU, and returns its number.
  uint32_t Describe() const;

 private:
  bool Offers(const char* extension) const;
  // Through the program's own structure of that type, or else by adding `spare`.
  template <typename Features>
  bool Enable(VkBool32 Features::*feature, Features* spare);
  bool EnableStatistics();
  bool EnableCalibration();
  bool EnableExecutables();
  bool EnableHostReset();
  void ChooseTimings(bool on_host);

  const InstanceFunctions& next_;
  VkPhysicalDevice gpu_;
  VkDeviceCreateInfo info_;
  Abilities abilities_;
  Vector<VkExtensionProperties> offered_;
  ExtensionList extensions_;
  ChainEditor chain_;
  VkPhysicalDeviceFeatures features_{};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables_ = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
  VkPhysicalDeviceHostQueryResetFeatures host_reset_ = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES};
};

}  // namespace warpline::collector::vulkan
