#include "tests/workloads/vulkan/gpu.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace vulkan_cases {
namespace {

constexpr VkQueueFlags kAbilities =
    VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;

// Constants lie in pages that cannot be written, so a layer that changes one in place crashes.
constexpr VkPhysicalDeviceFeatures2 kFeatures10 = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .features = {.depthClamp = true}};
constexpr VkPhysicalDeviceVulkan11Features kFeatures11 = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
    .pNext = const_cast<VkPhysicalDeviceFeatures2*>(&kFeatures10),
    .multiview = true};
constexpr VkPhysicalDeviceVulkan12Features kFeatures12 = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
    .pNext = const_cast<VkPhysicalDeviceVulkan11Features*>(&kFeatures11),
    .timelineSemaphore = true};

}  // namespace

void Require(bool condition, const std::string& what) {
  if (condition) return;
  std::fprintf(stderr, "vulkan_cases: %s\n", what.c_str());
  std::_Exit(1);
}

void Check(VkResult result) {
  if (result != VK_SUCCESS) Require(false, "a call returned VkResult " + std::to_string(result));
}

Gpu::Gpu(Setup setup) {
  CreateInstance(setup);
  ChooseDevice();
  CreateDevice(setup);
}

Gpu::~Gpu() {
  Check(vkDeviceWaitIdle(device));
  for (; !at_end_.empty(); at_end_.pop_back()) at_end_.back()();
  vkDestroyDevice(device, nullptr);
  vkDestroyInstance(instance_, nullptr);
}

void Gpu::CreateInstance(Setup setup) {
  const VkApplicationInfo application = {
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
      .apiVersion = setup == Setup::kVulkan10 ? VK_API_VERSION_1_0 : VK_API_VERSION_1_3};
  const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application,
                                     .enabledExtensionCount = 1,
                                     .ppEnabledExtensionNames = &extension};
  Check(vkCreateInstance(&info, nullptr, &instance_));
  const auto find = [&]<typename Function>(const char* name, Function& function) {
    function = reinterpret_cast<Function>(vkGetInstanceProcAddr(instance_, name));
  };
  find("vkSetDebugUtilsObjectNameEXT", set_name_);
  find("vkCmdBeginDebugUtilsLabelEXT", begin_label);
  find("vkCmdEndDebugUtilsLabelEXT", end_label);
  find("vkCmdInsertDebugUtilsLabelEXT", insert_label);
  find("vkQueueBeginDebugUtilsLabelEXT", begin_queue_label);
  find("vkQueueEndDebugUtilsLabelEXT", end_queue_label);
  find("vkQueueInsertDebugUtilsLabelEXT", insert_queue_label);
}

void Gpu::ChooseDevice() {
  uint32_t count = 0;
  Check(vkEnumeratePhysicalDevices(instance_, &count, nullptr));
  Require(count > 0, "there is no Vulkan device");
  std::vector<VkPhysicalDevice> devices(count);
  Check(vkEnumeratePhysicalDevices(instance_, &count, devices.data()));
  const auto discrete = std::find_if(devices.begin(), devices.end(), [&](VkPhysicalDevice each) {
    vkGetPhysicalDeviceProperties(each, &properties);
    return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  });
  physical_ = discrete == devices.end() ? devices.front() : *discrete;
  vkGetPhysicalDeviceProperties(physical_, &properties);

  vkGetPhysicalDeviceQueueFamilyProperties(physical_, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(physical_, &count, families.data());
  for (const VkQueueFlags wanted :
       {kAbilities, kAbilities & ~VK_QUEUE_GRAPHICS_BIT, VkQueueFlags{VK_QUEUE_TRANSFER_BIT}}) {
    const auto family = std::find_if(families.begin(), families.end(), [&](const auto& each) {
      return (each.queueFlags & kAbilities) == wanted;
    });
    if (family == families.end()) continue;
    queues.emplace_back().family = family - families.begin();
    queues.back().flags = wanted;
  }
  Require(!queues.empty() && queues.front().flags == kAbilities, "the device cannot draw");
}

void Gpu::CreateDevice(Setup setup) {
  const float priority = 1;
  std::vector<VkDeviceQueueCreateInfo> queue_infos;
  for (const Queue& queue : queues) {
    queue_infos.push_back({.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                           .queueFamilyIndex = queue.family,
                           .queueCount = 1,
                           .pQueuePriorities = &priority});
  }
  // The pipelines clamp depth, so validation notices a layer that loses the program's features.
  const VkPhysicalDeviceFeatures features = {.depthClamp = true,
                                             .occlusionQueryPrecise = setup == Setup::kUsual,
                                             .pipelineStatisticsQuery = setup == Setup::kUsual};
  VkPhysicalDeviceVulkan11Features features11 = kFeatures11;
  features11.pNext = nullptr;
  VkPhysicalDeviceVulkan12Features features12 = kFeatures12;
  features12.pNext = &features11;
  const VkPhysicalDeviceVulkan13Features features13 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
      .pNext = &features12,
      .synchronization2 = true,
      .dynamicRendering = true};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .queueCreateInfoCount = static_cast<uint32_t>(queue_infos.size()),
                             .pQueueCreateInfos = queue_infos.data(),
                             .pEnabledFeatures = &features};
  if (setup == Setup::kUsual) info.pNext = &features13;
  if (setup == Setup::kReadOnlyFeatures) {
    info.pNext = &kFeatures12;
    info.pEnabledFeatures = nullptr;
  }
  Check(vkCreateDevice(physical_, &info, nullptr, &device));
  for (Queue& queue : queues) vkGetDeviceQueue(device, queue.family, 0, &queue.handle);
}

Queue& Gpu::QueueWith(VkQueueFlags wanted, VkQueueFlags unwanted) {
  for (Queue& queue : queues) {
    if ((queue.flags & (wanted | unwanted)) == wanted) return queue;
  }
  return queues.front();
}

VkDeviceMemory Gpu::Allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical_, &memory);
  uint32_t type = 0;
  while ((needs.memoryTypeBits >> type & 1) == 0 ||
         (memory.memoryTypes[type].propertyFlags & flags) != flags) {
    Require(++type < memory.memoryTypeCount, "no type of memory fits");
  }
  return Make(vkAllocateMemory, vkFreeMemory,
              {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
               .allocationSize = needs.size,
               .memoryTypeIndex = type});
}

Buffer Gpu::MakeBuffer(uint32_t words, bool on_host) {
  std::vector<uint32_t> families;
  for (const Queue& queue : queues) families.push_back(queue.family);
  Buffer buffer = {.bytes = words * sizeof(uint32_t)};
  buffer.handle = Make(
      vkCreateBuffer, vkDestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
       .size = buffer.bytes,
       .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT,
       .sharingMode = families.size() > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
       .queueFamilyIndexCount = static_cast<uint32_t>(families.size()),
       .pQueueFamilyIndices = families.data()});
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
  constexpr VkMemoryPropertyFlags kOnHost = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                            VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                                            VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  constexpr VkMemoryPropertyFlags kOnDevice = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  VkDeviceMemory memory = Allocate(needs, on_host ? kOnHost : kOnDevice);
  Check(vkBindBufferMemory(device, buffer.handle, memory, 0));
  if (on_host) {
    void* mapped = nullptr;
    Check(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    buffer.words = {static_cast<uint32_t*>(mapped), words};
    std::fill(buffer.words.begin(), buffer.words.end(), 0);
  }
  return buffer;
}

VkFence Gpu::MakeFence() {
  return Make(vkCreateFence, vkDestroyFence, {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
}

VkSemaphore Gpu::MakeSemaphore(VkSemaphoreType type) {
  const VkSemaphoreTypeCreateInfo typed = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                           .semaphoreType = type};
  return Make(vkCreateSemaphore, vkDestroySemaphore,
              {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &typed});
}

void Gpu::Wait(VkFence fence) const {
  Check(vkWaitForFences(device, 1, &fence, true, UINT64_MAX));
  Check(vkResetFences(device, 1, &fence));
}

void Gpu::Signal(VkSemaphore timeline, uint64_t value) const {
  const VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, timeline,
                                      value};
  Check(vkSignalSemaphore(device, &info));
}

void Gpu::Name(VkObjectType type, const void* handle, const char* name) const {
  const VkDebugUtilsObjectNameInfoEXT info = {
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
      .objectType = type,
      .objectHandle = reinterpret_cast<uint64_t>(handle),
      .pObjectName = name};
  Check(set_name_(device, &info));
}

}  // namespace vulkan_cases
