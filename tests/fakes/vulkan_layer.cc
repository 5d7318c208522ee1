#include "tests/fakes/vulkan_layer.h"

#include <utility>

namespace fake_layer {
namespace {

PFN_vkGetInstanceProcAddr next_instance_function;
PFN_vkGetDeviceProcAddr next_device_function;
VkDevice the_device;
// The loader answers differently once the instance exists, so they are found while it is made.
std::pair<const char*, PFN_vkVoidFunction> gpu_functions[] = {
    {"vkCreateDevice", nullptr},
    {"vkEnumerateDeviceExtensionProperties", nullptr},
    {"vkGetPhysicalDeviceFeatures2", nullptr},
    {"vkGetPhysicalDeviceProperties", nullptr}};

// Steps the loader's list of layers past this one.
template <typename Link>
auto* TakeLayerInfo(const void* next, VkStructureType type) {
  Link* link = FindInChain<Link>(next, type);
  while (link->function != VK_LAYER_LINK_INFO) link = FindInChain<Link>(link->pNext, type);
  return std::exchange(link->u.pLayerInfo, link->u.pLayerInfo->pNext);
}

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
  next_instance_function = TakeLayerInfo<VkLayerInstanceCreateInfo>(
                               info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                               ->pfnNextGetInstanceProcAddr;
  const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(
      next_instance_function(nullptr, "vkCreateInstance"))(info, allocator, instance);
  for (auto& [name, function] : gpu_functions) function = next_instance_function(*instance, name);
  return result;
}

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char* name) {
  FAKE_HOOK(GetDeviceProcAddr, GetDeviceProcAddr)
  const PFN_vkVoidFunction hook = FindHook(name);
  return hook != nullptr ? hook : next_device_function(device, name);
}

PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char* name) {
  FAKE_HOOK(GetInstanceProcAddr, GetInstanceProcAddr)
  FAKE_HOOK(CreateInstance, CreateInstance)
  if (const PFN_vkVoidFunction hook = FindHook(name)) return hook;
  FAKE_HOOK(CreateDevice, CreateDeviceBelow)
  return next_instance_function != nullptr ? next_instance_function(instance, name) : nullptr;
}

}  // namespace

PFN_vkVoidFunction FindBelow(const char* name) {
  for (const auto& [known, function] : gpu_functions) {
    if (std::string_view(name) == known) return function;
  }
  return next_device_function(the_device, name);
}

VkResult CreateDeviceBelow(VkPhysicalDevice gpu, const VkDeviceCreateInfo* info,
                           const VkAllocationCallbacks* allocator, VkDevice* device) {
  next_device_function = TakeLayerInfo<VkLayerDeviceCreateInfo>(
                             info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
                             ->pfnNextGetDeviceProcAddr;
  const VkResult result = FAKE_BELOW(CreateDevice)(gpu, info, allocator, device);
  the_device = *device;
  return result;
}

}  // namespace fake_layer

extern "C" __attribute__((visibility("default"))) VkResult vkNegotiateLoaderLayerInterfaceVersion(
    VkNegotiateLayerInterface* interface) {
  interface->loaderLayerInterfaceVersion = 2;
  interface->pfnGetInstanceProcAddr = fake_layer::GetInstanceProcAddr;
  interface->pfnGetDeviceProcAddr = fake_layer::GetDeviceProcAddr;
  interface->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
