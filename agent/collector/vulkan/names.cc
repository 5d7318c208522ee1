// The names that a program gives its objects, through either of Vulkan's two extensions for it.

#include "agent/collector/vulkan/command_buffers.h"
#include "agent/collector/vulkan/hooks.h"
#include "agent/collector/vulkan/pipelines.h"
#include "agent/collector/vulkan/queue.h"

namespace warpline::collector::vulkan {
namespace {

void NameObject(Device* device, VkObjectType type, uint64_t object, const char* name) {
  if (type == VK_OBJECT_TYPE_PIPELINE) NamePipeline(*device, object, name);
  if (type == VK_OBJECT_TYPE_SHADER_MODULE) NameShaderModule(*device, object, name);
  if (type == VK_OBJECT_TYPE_RENDER_PASS) NameRenderPass(device, object, name);
  if (type == VK_OBJECT_TYPE_COMMAND_BUFFER) NameCommandBuffer(object, name);
  if (type != VK_OBJECT_TYPE_QUEUE) return;
  for (Queue* queue : device->queues) {
    if (KeyOf(queue->handle()) == object) queue->SetName(name);
  }
}

VkResult SetUtilsName(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT* info) {
  Device* device = DeviceOf(handle);
  NameObject(device, info->objectType, info->objectHandle, info->pObjectName);
  return device->next.SetDebugUtilsObjectNameEXT(handle, info);
}

// The two extensions number the objects of Vulkan 1.0 alike.
static_assert(int{VK_DEBUG_REPORT_OBJECT_TYPE_PIPELINE_EXT} == VK_OBJECT_TYPE_PIPELINE);

VkResult SetMarkerName(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT* info) {
  Device* device = DeviceOf(handle);
  NameObject(device, static_cast<VkObjectType>(info->objectType), info->object, info->pObjectName);
  return device->next.DebugMarkerSetObjectNameEXT(handle, info);
}

}  // namespace

PFN_vkVoidFunction FindNameHook(const char* name) {
  WL_VULKAN_HOOK(SetDebugUtilsObjectNameEXT, SetUtilsName)
  WL_VULKAN_HOOK(DebugMarkerSetObjectNameEXT, SetMarkerName)
  return nullptr;
}

}  // namespace warpline::collector::vulkan
