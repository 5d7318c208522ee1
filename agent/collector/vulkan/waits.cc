// Hooks for the calls that wait for the GPU or the display, and for others that may take long.

#include "agent/collector/layers/output.h"
#include "agent/collector/vulkan/device.h"
#include "agent/collector/vulkan/frames.h"
#include "agent/collector/vulkan/hooks.h"
#include "common/clock.h"

namespace warpline::collector::vulkan {
namespace {

// Returns its end. The program has just learnt that work has ended, so its results are there.
int64_t EndWait(const Device& device, const TracedCall& call, VkResult result) {
  const int64_t end_ns = call.End(result);
  AddWait(end_ns - call.start_ns());
  ReadFinishedWork(device);
  return end_ns;
}

template <auto kNext, typename Handle, typename... Rest>
VkResult Wait(const char* name, Handle handle, Rest... rest) {
  const Device& device = *DeviceOf(handle);
  const TracedCall call(name);
  const VkResult result = (device.next.*kNext)(handle, rest...);
  EndWait(device, call, result);
  return result;
}

template <auto kNext, typename Handle, typename... Rest>
VkResult Trace(const char* name, Handle handle, Rest... rest) {
  const Device& device = *DeviceOf(handle);
  const TracedCall call(name);
  const VkResult result = (device.next.*kNext)(handle, rest...);
  call.End(result);
  return result;
}

void FreeMemory(VkDevice handle, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
  const Device& device = *DeviceOf(handle);
  const TracedCall call("vkFreeMemory");
  device.next.FreeMemory(handle, memory, allocator);
  call.End(VK_SUCCESS);
}

VkResult GetQueryPoolResults(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count,
                             size_t bytes, void* data, VkDeviceSize stride,
                             VkQueryResultFlags flags) {
  if ((flags & VK_QUERY_RESULT_WAIT_BIT) == 0) {
    return DeviceOf(handle)->next.GetQueryPoolResults(handle, pool, first, count, bytes, data,
                                                      stride, flags);
  }
  return Wait<&DeviceFunctions::GetQueryPoolResults>("vkGetQueryPoolResults", handle, pool, first,
                                                     count, bytes, data, stride, flags);
}

VkResult CreateSwapchain(VkDevice handle, const VkSwapchainCreateInfoKHR* info,
                         const VkAllocationCallbacks* allocator, VkSwapchainKHR* swap_chain) {
  const VkResult result = Trace<&DeviceFunctions::CreateSwapchainKHR>(
      "vkCreateSwapchainKHR", handle, info, allocator, swap_chain);
  if (result == VK_SUCCESS) AddSwapChain(info->surface, *swap_chain);
  return result;
}

void DestroySwapchain(VkDevice handle, VkSwapchainKHR swap_chain,
                      const VkAllocationCallbacks* allocator) {
  ForgetSwapChain(swap_chain);
  DeviceOf(handle)->next.DestroySwapchainKHR(handle, swap_chain, allocator);
}

VkResult AcquireNextImage(VkDevice handle, VkSwapchainKHR swap_chain, uint64_t timeout,
                          VkSemaphore semaphore, VkFence fence, uint32_t* image) {
  StartFrames(swap_chain, MonotonicNs());
  return Wait<&DeviceFunctions::AcquireNextImageKHR>("vkAcquireNextImageKHR", handle, swap_chain,
                                                     timeout, semaphore, fence, image);
}

VkResult AcquireNextImage2(VkDevice handle, const VkAcquireNextImageInfoKHR* info,
                           uint32_t* image) {
  StartFrames(info->swapchain, MonotonicNs());
  return Wait<&DeviceFunctions::AcquireNextImage2KHR>("vkAcquireNextImage2KHR", handle, info,
                                                      image);
}

VkResult QueuePresent(VkQueue queue, const VkPresentInfoKHR* info) {
  const Device& device = *DeviceOf(queue);
  const TracedCall call("vkQueuePresentKHR");
  const VkResult result = device.next.QueuePresentKHR(queue, info);
  const int64_t end_ns = EndWait(device, call, result);
  for (VkSwapchainKHR swap_chain : std::span(info->pSwapchains, info->swapchainCount)) {
    EndFrame(swap_chain, end_ns);
  }
  return result;
}

}  // namespace

PFN_vkVoidFunction FindWaitHook(const char* name) {
#define WL_CALL(function, hook)                                            \
  WL_VULKAN_HOOK(function, [](auto... arguments) {                         \
    return hook<&DeviceFunctions::function>("vk" #function, arguments...); \
  })
  WL_CALL(WaitForFences, Wait)
  WL_CALL(WaitSemaphores, Wait)
  WL_CALL(WaitSemaphoresKHR, Wait)
  WL_CALL(WaitForPresentKHR, Wait)
  WL_CALL(WaitForPresent2KHR, Wait)
  WL_CALL(QueueWaitIdle, Wait)
  WL_CALL(DeviceWaitIdle, Wait)
  WL_CALL(QueueBindSparse, Trace)
  WL_CALL(AllocateMemory, Trace)
#undef WL_CALL
  WL_VULKAN_HOOK(FreeMemory, FreeMemory)
  WL_VULKAN_HOOK(GetQueryPoolResults, GetQueryPoolResults)
  WL_VULKAN_HOOK(CreateSwapchainKHR, CreateSwapchain)
  WL_VULKAN_HOOK(DestroySwapchainKHR, DestroySwapchain)
  WL_VULKAN_HOOK(AcquireNextImageKHR, AcquireNextImage)
  WL_VULKAN_HOOK(AcquireNextImage2KHR, AcquireNextImage2)
  WL_VULKAN_HOOK(QueuePresentKHR, QueuePresent)
  return nullptr;
}

}  // namespace warpline::collector::vulkan
