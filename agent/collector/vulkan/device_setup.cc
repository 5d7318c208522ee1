#include "agent/collector/vulkan/device_setup.h"

#include "agent/collector/hash.h"
#include "agent/collector/layers/output.h"

namespace warpline::collector::vulkan {

DeviceSetup::DeviceSetup(const Instance& instance, VkPhysicalDevice gpu,
                         const VkDeviceCreateInfo& info)
    : next_(instance.next),
      gpu_(gpu),
      info_(info),
      extensions_(info.ppEnabledExtensionNames, info.enabledExtensionCount) {
  if (!instance.traced) return;
  uint32_t count = 0;
  next_.EnumerateDeviceExtensionProperties(gpu, nullptr, &count, nullptr);
  if (offered_.Resize(count)) {
    next_.EnumerateDeviceExtensionProperties(gpu, nullptr, &count, offered_.data());
  }
  VkPhysicalDeviceProperties properties{};
  next_.GetPhysicalDeviceProperties(gpu, &properties);
  next_.GetPhysicalDeviceMemoryProperties(gpu, &abilities_.memory);
  abilities_.tick_ns = properties.limits.timestampPeriod;
  abilities_.counts_draws = EnableStatistics();
  // Lavapipe 22.3 crashes if statistics are begun before a graphics pipeline is bound, and waits
  // for the whole device whenever the host asks for a query's result.
  const bool is_hardware = properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  abilities_.counts_dispatches = abilities_.counts_draws && is_hardware;
  abilities_.calibrates = EnableCalibration();
  abilities_.tells_of_executables = EnableExecutables();
  ChooseTimings(is_hardware && EnableHostReset());
  info_.ppEnabledExtensionNames = extensions_.names();
  info_.enabledExtensionCount = extensions_.count();
}

bool DeviceSetup::Offers(const char* extension) const {
  return std::any_of(offered_.begin(), offered_.end(), [&](const VkExtensionProperties& offered) {
    return std::strcmp(offered.extensionName, extension) == 0;
  });
}

template <typename Features>
bool DeviceSetup::Enable(VkBool32 Features::*feature, Features* spare) {
  VkPhysicalDeviceFeatures2 supported = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, spare};
  if (next_.GetPhysicalDeviceFeatures2KHR != nullptr) {
    next_.GetPhysicalDeviceFeatures2KHR(gpu_, &supported);
  }
  if (spare->*feature == VK_FALSE) return false;
  if (FindInChain<Features>(info_.pNext, spare->sType) == nullptr) {
    spare->pNext = const_cast<void*>(std::exchange(info_.pNext, spare));
    return true;
  }
  auto* own = chain_.Edit<Features>(&info_.pNext, spare->sType);
  if (own != nullptr) own->*feature = VK_TRUE;
  return own != nullptr;
}

bool DeviceSetup::EnableStatistics() {
  next_.GetPhysicalDeviceFeatures(gpu_, &features_);
  if (features_.pipelineStatisticsQuery == VK_FALSE) return false;
  constexpr VkStructureType kType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
  if (FindInChain<VkPhysicalDeviceFeatures2>(info_.pNext, kType) != nullptr) {
    auto* own = chain_.Edit<VkPhysicalDeviceFeatures2>(&info_.pNext, kType);
    if (own != nullptr) own->features.pipelineStatisticsQuery = VK_TRUE;
    return own != nullptr;
  }
  features_ = info_.pEnabledFeatures != nullptr ? *info_.pEnabledFeatures : decltype(features_){};
  features_.pipelineStatisticsQuery = VK_TRUE;
  info_.pEnabledFeatures = &features_;
  return true;
}

bool DeviceSetup::EnableCalibration() {
  constexpr const char* kExtension = VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
  if (!Offers(kExtension) || next_.GetPhysicalDeviceCalibrateableTimeDomainsEXT == nullptr) {
    return false;
  }
  std::array<VkTimeDomainEXT, 16> domains{};
  uint32_t count = domains.size();
  if (next_.GetPhysicalDeviceCalibrateableTimeDomainsEXT(gpu_, &count, domains.data()) < 0) {
    return false;
  }
  const auto has = [&](VkTimeDomainEXT domain) {
    return std::count(domains.begin(), domains.begin() + count, domain) > 0;
  };
  return has(VK_TIME_DOMAIN_DEVICE_EXT) && has(VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT) &&
         extensions_.Add(kExtension);
}

bool DeviceSetup::EnableExecutables() {
  constexpr const char* kExtension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
  return Offers(kExtension) && extensions_.Add(kExtension) &&
         Enable(&decltype(executables_)::pipelineExecutableInfo, &executables_);
}

bool DeviceSetup::EnableHostReset() {
  constexpr const char* kExtension = VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME;
  if (!Offers(kExtension) || !extensions_.Add(kExtension)) return false;
  // A chain may hold the feature's own structure or this one, and never both.
  constexpr VkStructureType kType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  if (FindInChain<VkPhysicalDeviceVulkan12Features>(info_.pNext, kType) == nullptr) {
    return Enable(&decltype(host_reset_)::hostQueryReset, &host_reset_);
  }
  auto* own = chain_.Edit<VkPhysicalDeviceVulkan12Features>(&info_.pNext, kType);
  if (own != nullptr) own->hostQueryReset = VK_TRUE;
  return own != nullptr;
}

void DeviceSetup::ChooseTimings(bool on_host) {
  const auto* group = FindInChain<VkDeviceGroupDeviceCreateInfo>(
      info_.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
  const bool has_one_clock = group == nullptr || group->physicalDeviceCount <= 1;
  std::array<VkQueueFamilyProperties, std::tuple_size_v<decltype(abilities_.families)>> found{};
  uint32_t count = found.size();
  next_.GetPhysicalDeviceQueueFamilyProperties(gpu_, &count, found.data());
  for (const auto& queues : std::span(info_.pQueueCreateInfos, info_.queueCreateInfoCount)) {
    if (queues.queueFamilyIndex >= count) continue;
    const VkQueueFamilyProperties& properties = found[queues.queueFamilyIndex];
    QueueFamily& family = abilities_.families[queues.queueFamilyIndex];
    family = {properties.queueFlags, properties.timestampValidBits};
    if (!has_one_clock || family.timestamp_bits == 0) continue;
    const VkQueueFlags uses =
        family.flags & ~(VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT);
    family.timing.on_queue = (uses & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)) != 0;
    family.timing.on_host = on_host && (family.timing.on_queue || uses == VK_QUEUE_TRANSFER_BIT);
  }
}

uint32_t DeviceSetup::Describe() const {
  VkPhysicalDeviceIDProperties ids = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &ids};
  if (next_.GetPhysicalDeviceProperties2KHR != nullptr) {
    next_.GetPhysicalDeviceProperties2KHR(gpu_, &all);
  } else {
    next_.GetPhysicalDeviceProperties(gpu_, &all.properties);
  }
  const std::string_view name =
      BoundedText(all.properties.deviceName, VK_MAX_PHYSICAL_DEVICE_NAME_SIZE);
  wire::LayerDevice device{};
  std::memcpy(device.uuid.data(), ids.deviceUUID, device.uuid.size());
  if (device.uuid == decltype(device.uuid){}) {
    const uint64_t hash = HashText(name);
    std::memcpy(device.uuid.data(), &hash, sizeof hash);
  }
  const VkPhysicalDeviceMemoryProperties& memory = abilities_.memory;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0) continue;
    device.memory_bytes = std::max(device.memory_bytes, heap.size);
  }
  return DescribeDevice(device, name);
}

}  // namespace warpline::collector::vulkan
