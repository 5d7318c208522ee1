#include "agent/collector/vulkan/command_buffers.h"

#include "agent/collector/layers/output.h"
#include "agent/collector/vulkan/hooks.h"

namespace warpline::collector::vulkan {

struct CommandPool {
  Timing timing;
  HandleMap<VkCommandBuffer> buffers;
};

namespace {

constinit HandleMap<Recording*> recordings;
// Grows whenever a handle may come to stand for another buffer.
std::atomic<uint64_t> buffers_freed;

struct LastAsked {
  VkCommandBuffer handle;
  Recording* recording;
  uint64_t buffers_freed;
};
constinit thread_local LastAsked last_asked{};

void ForgetBuffer(VkCommandBuffer handle) {
  buffers_freed.fetch_add(1, std::memory_order_relaxed);
  Delete(recordings.Take(handle));
}

void ForgetPool(CommandPool* pool) {
  if (pool == nullptr) return;
  pool->buffers.ForEach(ForgetBuffer);
  pool->buffers.Clear();
  Delete(pool);
}

VkResult CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo* info,
                           const VkAllocationCallbacks* allocator, VkCommandPool* created) {
  Device* device = DeviceOf(handle);
  const VkResult result = device->next.CreateCommandPool(handle, info, allocator, created);
  if (result != VK_SUCCESS) return result;
  const bool is_protected = (info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT) != 0;
  auto* pool =
      New<CommandPool>(is_protected ? Timing{} : device->FamilyOf(info->queueFamilyIndex).timing);
  if (pool != nullptr && device->command_pools.Put(*created, pool)) return VK_SUCCESS;
  Delete(pool);
  device->next.DestroyCommandPool(handle, *created, allocator);
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

void DestroyCommandPool(VkDevice handle, VkCommandPool pool,
                        const VkAllocationCallbacks* allocator) {
  Device* device = DeviceOf(handle);
  ForgetPool(device->command_pools.Take(pool));
  device->next.DestroyCommandPool(handle, pool, allocator);
}

void FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                        const VkCommandBuffer* buffers) {
  Device* device = DeviceOf(handle);
  CommandPool* known = device->command_pools.Get(pool);
  for (VkCommandBuffer buffer : std::span(buffers, count)) {
    known->buffers.Take(buffer);
    ForgetBuffer(buffer);
  }
  device->next.FreeCommandBuffers(handle, pool, count, buffers);
}

VkResult AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo* info,
                                VkCommandBuffer* buffers) {
  Device* device = DeviceOf(handle);
  const VkResult result = device->next.AllocateCommandBuffers(handle, info, buffers);
  if (result != VK_SUCCESS) return result;
  CommandPool* pool = device->command_pools.Get(info->commandPool);
  const std::span allocated(buffers, info->commandBufferCount);
  for (VkCommandBuffer buffer : allocated) {
    auto* recording = New<Recording>(device, buffer, pool->timing,
                                     info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    if (recording != nullptr && pool->buffers.Put(buffer, buffer) &&
        recordings.Put(buffer, recording)) {
      continue;
    }
    Delete(recording);
    FreeCommandBuffers(handle, info->commandPool, allocated.size(), buffers);
    std::fill(allocated.begin(), allocated.end(), nullptr);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  }
  return VK_SUCCESS;
}

VkResult CreateQueryPool(VkDevice handle, const VkQueryPoolCreateInfo* info,
                         const VkAllocationCallbacks* allocator, VkQueryPool* pool) {
  Device* device = DeviceOf(handle);
  if (info->queryType == VK_QUERY_TYPE_PIPELINE_STATISTICS &&
      !device->program_counts_statistics.exchange(true)) {
    Output().Write(wire::Note{},
                   "The program counts pipeline statistics itself, and a command buffer can have "
                   "one such query at a time. Vertices and fragments are therefore not recorded.");
  }
  return device->next.CreateQueryPool(handle, info, allocator, pool);
}

}  // namespace

Recording& RecordingOf(VkCommandBuffer handle) {
  LastAsked& last = last_asked;
  const uint64_t freed = buffers_freed.load(std::memory_order_relaxed);
  if (last.handle != handle || last.buffers_freed != freed) {
    last = {handle, recordings.Get(handle), freed};
  }
  return *last.recording;
}

void NameCommandBuffer(uint64_t handle, const char* name) {
  if (Recording* recording = recordings.Get(handle)) recording->name.Set(name);
}

void ForgetCommandPools(Device* device) {
  device->command_pools.ForEach(ForgetPool);
  device->command_pools.Clear();
}

PFN_vkVoidFunction FindCommandBufferHook(const char* name) {
  WL_VULKAN_HOOK(CreateCommandPool, CreateCommandPool)
  WL_VULKAN_HOOK(DestroyCommandPool, DestroyCommandPool)
  WL_VULKAN_HOOK(AllocateCommandBuffers, AllocateCommandBuffers)
  WL_VULKAN_HOOK(FreeCommandBuffers, FreeCommandBuffers)
  WL_VULKAN_HOOK(CreateQueryPool, CreateQueryPool)
  return nullptr;
}

}  // namespace warpline::collector::vulkan
