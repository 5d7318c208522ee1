// Where Vulkan's loader enters the layer, and learns which functions it takes over.

#include "agent/collector/layers/handle_map.h"
#include "agent/collector/layers/output.h"
#include "agent/collector/vulkan/device.h"
#include "agent/collector/vulkan/frames.h"
#include "agent/collector/vulkan/hooks.h"
#include "agent/collector/vulkan/instance.h"
#include "agent/collector/vulkan/pipelines.h"

namespace warpline::collector::vulkan {
namespace {

constinit HandleMap<Instance*> instances;

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* handle) {
  auto* link = FindLoaderMessage<VkLayerInstanceCreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
  if (link == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  const PFN_vkGetInstanceProcAddr next_address = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;

  // For a GPU's UUID and its features. The loader offers these two whatever the driver.
  const wire::Options* options = LayerOptions();
  ExtensionList extensions(info->ppEnabledExtensionNames, info->enabledExtensionCount);
  const bool traced = options != nullptr && options->vulkan &&
                      extensions.Add(VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME) &&
                      extensions.Add(VK_KHR_EXTERNAL_MEMORY_CAPABILITIES_EXTENSION_NAME);
  VkInstanceCreateInfo changed = *info;
  changed.ppEnabledExtensionNames = extensions.names();
  changed.enabledExtensionCount = extensions.count();
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(next_address({}, "vkCreateInstance"));
  const VkResult result = create(&changed, allocator, handle);
  if (result != VK_SUCCESS) return result;

  InstanceFunctions next{};
#define WL_LOAD(name) next.name = reinterpret_cast<PFN_vk##name>(next_address(*handle, "vk" #name));
  WL_VULKAN_INSTANCE_FUNCTIONS(WL_LOAD)
#undef WL_LOAD
  auto* instance = New<Instance>(*handle, next_address, next, traced);
  if (instance != nullptr && instances.Put(DispatchKeyOf(*handle), instance)) return VK_SUCCESS;
  Delete(instance);
  next.DestroyInstance(*handle, allocator);
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

void DestroyInstance(VkInstance handle, const VkAllocationCallbacks* allocator) {
  if (handle == nullptr) return;
  Instance* instance = instances.Take(DispatchKeyOf(handle));
  AbandonDevicesOf(instance);
  instance->next.DestroyInstance(handle, allocator);
  Delete(instance);
}

void DestroySurface(VkInstance handle, VkSurfaceKHR surface,
                    const VkAllocationCallbacks* allocator) {
  ForgetWindow(surface);
  InstanceOf(handle)->next.DestroySurfaceKHR(handle, surface, allocator);
}

// A function that is missing below stays missing, so the program sees the same Vulkan.
PFN_vkVoidFunction HookOr(PFN_vkVoidFunction next, const char* name) {
  if (next == nullptr) return nullptr;
  WL_VULKAN_HOOK(DestroySurfaceKHR, DestroySurface)
  for (const HookFinder find :
       {FindCommandHook, FindCommandBufferHook, FindNameHook, FindPipelineHook, FindRenderPassHook,
        FindSubmitHook, FindWaitHook, FindWorkHook}) {
    if (const PFN_vkVoidFunction hook = find(name)) return hook;
  }
  return next;
}

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice handle, const char* name) {
  WL_VULKAN_HOOK(GetDeviceProcAddr, GetDeviceProcAddr)
  WL_VULKAN_HOOK(DestroyDevice, DestroyDevice)
  const Device* device = DeviceOf(handle);
  const PFN_vkVoidFunction next = device->next_address(handle, name);
  return device->traced ? HookOr(next, name) : next;
}

PFN_vkVoidFunction GetInstanceProcAddr(VkInstance handle, const char* name) {
  WL_VULKAN_HOOK(GetInstanceProcAddr, GetInstanceProcAddr)
  WL_VULKAN_HOOK(CreateInstance, CreateInstance)
  WL_VULKAN_HOOK(DestroyInstance, DestroyInstance)
  WL_VULKAN_HOOK(GetDeviceProcAddr, GetDeviceProcAddr)
  WL_VULKAN_HOOK(CreateDevice, CreateDevice)
  WL_VULKAN_HOOK(DestroyDevice, DestroyDevice)
  const Instance* instance = handle != nullptr ? InstanceOf(handle) : nullptr;
  if (instance == nullptr) return nullptr;
  const PFN_vkVoidFunction next = instance->next_address(handle, name);
  return instance->traced ? HookOr(next, name) : next;
}

}  // namespace

Instance* InstanceOf(const void* handle) { return instances.Get(DispatchKeyOf(handle)); }

}  // namespace warpline::collector::vulkan

// The layer's manifest names this as its vkNegotiateLoaderLayerInterfaceVersion.
extern "C" __attribute__((visibility("default"))) VkResult WarplineNegotiateVulkan(
    VkNegotiateLayerInterface* terms) {
  constexpr uint32_t kInterfaceVersion = 2;
  if (terms->loaderLayerInterfaceVersion < kInterfaceVersion) return VK_ERROR_INITIALIZATION_FAILED;
  terms->loaderLayerInterfaceVersion = kInterfaceVersion;
  terms->pfnGetInstanceProcAddr = warpline::collector::vulkan::GetInstanceProcAddr;
  terms->pfnGetDeviceProcAddr = warpline::collector::vulkan::GetDeviceProcAddr;
  terms->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
