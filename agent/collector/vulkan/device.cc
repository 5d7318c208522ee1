#include "agent/collector/vulkan/device.h"

#include <unistd.h>

#include "agent/collector/layers/output.h"
#include "agent/collector/vulkan/command_buffers.h"
#include "agent/collector/vulkan/pipelines.h"
#include "agent/collector/vulkan/queue.h"

namespace warpline::collector::vulkan {
namespace {

constinit HandleMap<Device*> devices;
// A forked child inherits the exit handler, but not the GPU's memory.
std::atomic<pid_t> owner_pid;

void ReadLast(const Device& device) {
  for (Queue* queue : device.queues) queue->ReadLast();
}

void ReadAtExit() {
  if (getpid() != owner_pid) return;
  devices.ForEach([](const Device* device) {
    if (device->instance != nullptr) ReadLast(*device);
  });
}

void LoadFunctions(const Instance& instance, Device* device) {
#define WL_LOAD(name) device->next.name = reinterpret_cast<PFN_vk##name>(find("vk" #name));
  // Older loaders give the functions of VK_EXT_debug_utils only through the instance.
  const auto find = [&](const char* name) {
    const PFN_vkVoidFunction function = device->next_address(device->handle, name);
    const bool ask_instance = function == nullptr && std::strstr(name, "DebugUtils") != nullptr;
    return ask_instance ? instance.next_address(instance.handle, name) : function;
  };
  WL_VULKAN_DEVICE_FUNCTIONS(WL_LOAD)
#undef WL_LOAD
}

bool AddQueues(const VkDeviceQueueCreateInfo& info, Device* device) {
  for (uint32_t index = 0; index < info.queueCount; ++index) {
    auto* queue = New<Queue>(device, info.queueFamilyIndex, index, info.flags);
    if (queue == nullptr || !device->queues.Push(queue)) {
      Delete(queue);
      return false;
    }
  }
  return true;
}

bool BeginTracing(const DeviceSetup& setup, Device* device) {
  static_cast<Abilities&>(*device) = setup.abilities();
  device->number = setup.Describe();
  device->pipelines = NewPipelines();
  const std::span queues(setup.info().pQueueCreateInfos, setup.info().queueCreateInfoCount);
  owner_pid = getpid();
  // Each time, since handlers run in reverse and this must run before the driver's own.
  std::atexit(ReadAtExit);
  return device->pipelines != nullptr &&
         std::all_of(queues.begin(), queues.end(),
                     [device](const auto& info) { return AddQueues(info, device); });
}

void Dismantle(Device* device, const VkAllocationCallbacks* allocator) {
  for (Queue* queue : device->queues) Delete(queue);
  device->queues.Truncate();
  ForgetCommandPools(device);
  device->queries.Destroy(*device);
  device->render_passes.Clear();
  if (device->pipelines != nullptr) DeletePipelines(device->pipelines);
  device->next.DestroyDevice(device->handle, allocator);
  Delete(device);
}

}  // namespace

Device* DeviceOf(const void* handle) { return devices.Get(DispatchKeyOf(handle)); }

void ReadFinishedWork(const Device& device) {
  for (Queue* queue : device.queues) queue->ReadFinished();
}

void AbandonDevicesOf(const Instance* instance) {
  devices.ForEach([instance](Device* device) {
    if (device->instance != instance) return;
    ReadLast(*device);
    device->instance = nullptr;
  });
}

VkResult CreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* handle) {
  const Instance& instance = *InstanceOf(gpu);
  const auto message = [info](VkLayerFunction function) {
    return FindLoaderMessage<VkLayerDeviceCreateInfo>(
        info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, function);
  };
  VkLayerDeviceCreateInfo* link = message(VK_LAYER_LINK_INFO);
  const VkLayerDeviceCreateInfo* callback = message(VK_LOADER_DATA_CALLBACK);
  if (link == nullptr || callback == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  const VkLayerDeviceLink below = *link->u.pLayerInfo;
  link->u.pLayerInfo = below.pNext;
  auto* device = New<Device>();
  if (device == nullptr) return VK_ERROR_OUT_OF_HOST_MEMORY;

  const auto create = reinterpret_cast<PFN_vkCreateDevice>(
      below.pfnNextGetInstanceProcAddr(instance.handle, "vkCreateDevice"));
  const DeviceSetup setup(instance, gpu, *info);
  const TracedCall call("vkCreateDevice");
  const VkResult result = create(gpu, &setup.info(), allocator, handle);
  if (instance.traced) call.End(result);
  if (result != VK_SUCCESS) {
    Delete(device);
    return result;
  }
  device->handle = *handle;
  device->instance = &instance;
  device->traced = instance.traced;
  device->next_address = below.pfnNextGetDeviceProcAddr;
  device->adopt = callback->u.pfnSetDeviceLoaderData;
  LoadFunctions(instance, device);
  if ((!device->traced || BeginTracing(setup, device)) &&
      devices.Put(DispatchKeyOf(*handle), device)) {
    return VK_SUCCESS;
  }
  Dismantle(device, allocator);
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

void DestroyDevice(VkDevice handle, const VkAllocationCallbacks* allocator) {
  if (handle != nullptr) Dismantle(devices.Take(DispatchKeyOf(handle)), allocator);
}

}  // namespace warpline::collector::vulkan
