// The functions of whatever lies below the layer: another layer, or the driver.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

// clang-format off
#define WL_VULKAN_INSTANCE_FUNCTIONS(X) \
  X(DestroyInstance) X(DestroySurfaceKHR) X(EnumerateDeviceExtensionProperties) \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2KHR) \
  X(GetPhysicalDeviceFeatures) X(GetPhysicalDeviceFeatures2KHR) \
  X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties) \
  X(GetPhysicalDeviceCalibrateableTimeDomainsEXT)

// What the layer calls for itself.
#define WL_VULKAN_OWN_FUNCTIONS(X) \
  X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(BindBufferMemory) X(MapMemory) \
  X(CreateFence) X(DestroyFence) X(GetFenceStatus) X(ResetFences) X(DestroyQueryPool) \
  X(CmdResetQueryPool) X(CmdWriteTimestamp) X(CmdEndQuery) X(CmdCopyQueryPoolResults) \
  X(ResetQueryPoolEXT) X(GetCalibratedTimestampsEXT)

#define WL_VULKAN_OBJECT_FUNCTIONS(X) \
  X(DestroyDevice) X(GetDeviceQueue) X(GetDeviceQueue2) X(CreateQueryPool) \
  X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(FreeCommandBuffers) \
  X(CreateRenderPass) X(CreateRenderPass2) X(CreateRenderPass2KHR) X(DestroyRenderPass) \
  X(SetDebugUtilsObjectNameEXT) X(DebugMarkerSetObjectNameEXT)

#define WL_VULKAN_PIPELINE_FUNCTIONS(X) \
  X(CreateShaderModule) X(DestroyShaderModule) X(CreateGraphicsPipelines) \
  X(CreateComputePipelines) X(CreateRayTracingPipelinesKHR) X(DestroyPipeline) \
  X(GetPipelineExecutablePropertiesKHR) X(GetPipelineExecutableStatisticsKHR) \
  X(DeferredOperationJoinKHR) X(GetDeferredOperationResultKHR) \
  X(GetDeferredOperationMaxConcurrencyKHR)

#define WL_VULKAN_QUEUE_FUNCTIONS(X) \
  X(QueueSubmit) X(QueueSubmit2) X(QueueSubmit2KHR) X(QueueBindSparse) X(QueuePresentKHR) \
  X(QueueBeginDebugUtilsLabelEXT) X(QueueEndDebugUtilsLabelEXT) X(QueueInsertDebugUtilsLabelEXT) \
  X(CreateSwapchainKHR) X(DestroySwapchainKHR) X(AcquireNextImageKHR) X(AcquireNextImage2KHR) \
  X(WaitForFences) X(WaitSemaphores) X(WaitSemaphoresKHR) X(WaitForPresentKHR) X(QueueWaitIdle) \
  X(WaitForPresent2KHR) X(DeviceWaitIdle) X(GetQueryPoolResults) X(AllocateMemory) X(FreeMemory)

#define WL_VULKAN_STRUCTURE_COMMANDS(X) \
  X(BeginCommandBuffer) X(EndCommandBuffer) X(CmdExecuteCommands) X(CmdBindPipeline) \
  X(CmdBeginRenderPass) X(CmdBeginRenderPass2) X(CmdBeginRenderPass2KHR) \
  X(CmdNextSubpass) X(CmdNextSubpass2) X(CmdNextSubpass2KHR) \
  X(CmdEndRenderPass) X(CmdEndRenderPass2) X(CmdEndRenderPass2KHR) \
  X(CmdBeginRendering) X(CmdBeginRenderingKHR) X(CmdEndRendering) X(CmdEndRenderingKHR) \
  X(CmdEndRendering2EXT) X(CmdEndRendering2KHR) X(CmdBindShadersEXT) \
  X(CmdBeginDebugUtilsLabelEXT) X(CmdEndDebugUtilsLabelEXT) X(CmdInsertDebugUtilsLabelEXT) \
  X(CmdDebugMarkerBeginEXT) X(CmdDebugMarkerEndEXT) X(CmdDebugMarkerInsertEXT) \
  X(CmdBeginQuery) X(CmdBeginQueryIndexedEXT)

#define WL_VULKAN_BARRIER_COMMANDS(X) \
  X(CmdPipelineBarrier) X(CmdPipelineBarrier2) X(CmdPipelineBarrier2KHR) \
  X(CmdWaitEvents) X(CmdWaitEvents2) X(CmdWaitEvents2KHR)

#define WL_VULKAN_DRAW_COMMANDS(X) \
  X(CmdDraw) X(CmdDrawIndexed) X(CmdDrawIndirect) X(CmdDrawIndexedIndirect) \
  X(CmdDrawIndirectCount) X(CmdDrawIndirectCountKHR) X(CmdDrawIndirectCountAMD) \
  X(CmdDrawIndexedIndirectCount) X(CmdDrawIndexedIndirectCountKHR) \
  X(CmdDrawIndexedIndirectCountAMD) X(CmdDrawIndirectByteCountEXT) X(CmdDrawMultiEXT) \
  X(CmdDrawMultiIndexedEXT)

#define WL_VULKAN_MESH_COMMANDS(X) \
  X(CmdDrawMeshTasksEXT) X(CmdDrawMeshTasksIndirectEXT) X(CmdDrawMeshTasksIndirectCountEXT) \
  X(CmdDrawMeshTasksNV) X(CmdDrawMeshTasksIndirectNV) X(CmdDrawMeshTasksIndirectCountNV)

#define WL_VULKAN_DISPATCH_COMMANDS(X) \
  X(CmdDispatch) X(CmdDispatchBase) X(CmdDispatchBaseKHR) X(CmdDispatchIndirect) \
  X(CmdTraceRaysKHR) X(CmdTraceRaysIndirectKHR) X(CmdTraceRaysIndirect2KHR) \
  X(CmdExecuteGeneratedCommandsEXT) X(CmdExecuteGeneratedCommandsNV)

#define WL_VULKAN_BUILD_COMMANDS(X) \
  X(CmdBuildAccelerationStructuresKHR) X(CmdBuildAccelerationStructuresIndirectKHR)

#define WL_VULKAN_SIZED_TRANSFER_COMMANDS(X) \
  X(CmdCopyBuffer) X(CmdCopyBuffer2) X(CmdCopyBuffer2KHR) X(CmdUpdateBuffer) X(CmdFillBuffer)

#define WL_VULKAN_COPY_COMMANDS(X) \
  X(CmdCopyImage) X(CmdCopyImage2) X(CmdCopyImage2KHR) \
  X(CmdCopyBufferToImage) X(CmdCopyBufferToImage2) X(CmdCopyBufferToImage2KHR) \
  X(CmdCopyImageToBuffer) X(CmdCopyImageToBuffer2) X(CmdCopyImageToBuffer2KHR) \
  X(CmdBlitImage) X(CmdBlitImage2) X(CmdBlitImage2KHR) \
  X(CmdResolveImage) X(CmdResolveImage2) X(CmdResolveImage2KHR) X(CmdCopyAccelerationStructureKHR)

#define WL_VULKAN_CLEAR_COMMANDS(X) X(CmdClearColorImage) X(CmdClearDepthStencilImage)

#define WL_VULKAN_DEVICE_FUNCTIONS(X) \
  WL_VULKAN_OWN_FUNCTIONS(X) WL_VULKAN_OBJECT_FUNCTIONS(X) WL_VULKAN_PIPELINE_FUNCTIONS(X) \
  WL_VULKAN_QUEUE_FUNCTIONS(X) WL_VULKAN_STRUCTURE_COMMANDS(X) WL_VULKAN_BARRIER_COMMANDS(X) \
  WL_VULKAN_DRAW_COMMANDS(X) WL_VULKAN_MESH_COMMANDS(X) WL_VULKAN_DISPATCH_COMMANDS(X) \
  WL_VULKAN_BUILD_COMMANDS(X) WL_VULKAN_SIZED_TRANSFER_COMMANDS(X) WL_VULKAN_COPY_COMMANDS(X) \
  WL_VULKAN_CLEAR_COMMANDS(X)
// clang-format on

namespace warpline::collector::vulkan {

// These are newer than the oldest headers that the layer is built with.
using PFN_vkCmdEndRendering2KHR = void (*)(VkCommandBuffer, const void*);
using PFN_vkCmdEndRendering2EXT = PFN_vkCmdEndRendering2KHR;
using PFN_vkCmdBindShadersEXT = void (*)(VkCommandBuffer, uint32_t, const VkShaderStageFlagBits*,
                                         const void*);
using PFN_vkCmdExecuteGeneratedCommandsEXT = void (*)(VkCommandBuffer, VkBool32, const void*);
using PFN_vkWaitForPresent2KHR = VkResult (*)(VkDevice, VkSwapchainKHR, const void*);

// A function is null if the version and the extensions in use lack it.
#define WL_VULKAN_MEMBER(name) PFN_vk##name name;
struct InstanceFunctions {
  WL_VULKAN_INSTANCE_FUNCTIONS(WL_VULKAN_MEMBER)
};
struct DeviceFunctions {
  WL_VULKAN_DEVICE_FUNCTIONS(WL_VULKAN_MEMBER)
};
#undef WL_VULKAN_MEMBER

// The layer's version of the device function `name`, or null. Each part of the layer has one.
using HookFinder = PFN_vkVoidFunction (*)(const char* name);

// A line of a HookFinder. The compiler checks the hook's type, and deduces a template's from it.
#define WL_VULKAN_HOOK(function, ...)                                                        \
  if (__builtin_strcmp(name, "vk" #function) == 0) {                                         \
    return reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_vk##function>(__VA_ARGS__)); \
  }

}  // namespace warpline::collector::vulkan
