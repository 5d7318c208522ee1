#include "agent/collector/vulkan/own_commands.h"

#include "common/clock.h"

namespace warpline::collector::vulkan {
namespace {

// Vulkan lets a command buffer be recorded again only after a wait or a fence has shown that it has
// ended. A fence costs a submission, so there is one for this many.
constexpr size_t kBuffersPerFence = 32;

}  // namespace

OwnCommands::~OwnCommands() {
  const DeviceFunctions& next = device_->next;
  // The program has waited for all its own work, but this fence comes just after that.
  if (fenced_ > 0) next.WaitForFences(device_->handle, 1, &fence_, VK_TRUE, kSecond);
  if (fence_ != VK_NULL_HANDLE) next.DestroyFence(device_->handle, fence_, nullptr);
  if (pool_ != VK_NULL_HANDLE) next.DestroyCommandPool(device_->handle, pool_, nullptr);
}

VkCommandBuffer OwnCommands::Allocate() {
  const DeviceFunctions& next = device_->next;
  VkCommandPool pool = pool_;
  const VkCommandPoolCreateInfo pool_info = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
      .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
      .queueFamilyIndex = family_};
  if (pool == VK_NULL_HANDLE &&
      next.CreateCommandPool(device_->handle, &pool_info, nullptr, &pool) != VK_SUCCESS) {
    return nullptr;
  }
  pool_ = pool;
  const VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = pool_,
                                            .commandBufferCount = 1};
  VkCommandBuffer buffer = nullptr;
  if (next.AllocateCommandBuffers(device_->handle, &info, &buffer) != VK_SUCCESS) return nullptr;
  return device_->adopt(device_->handle, buffer) == VK_SUCCESS ? buffer : nullptr;
}

void OwnCommands::Reclaim() {
  const DeviceFunctions& next = device_->next;
  if (fenced_ == 0 || next.GetFenceStatus(device_->handle, fence_) != VK_SUCCESS ||
      !idle_.Reserve(idle_.size() + fenced_) ||
      next.ResetFences(device_->handle, 1, &fence_) != VK_SUCCESS) {
    return;
  }
  (void)idle_.Append({used_.data(), fenced_});
  std::copy(used_.begin() + fenced_, used_.end(), used_.begin());
  used_.Truncate(used_.size() - std::exchange(fenced_, 0));
}

VkCommandBuffer OwnCommands::Begin() {
  if (idle_.empty()) Reclaim();
  if (!used_.Reserve(used_.size() + 1)) return nullptr;
  VkCommandBuffer buffer = idle_.empty() ? Allocate() : idle_.Pop();
  if (buffer == nullptr) return nullptr;
  (void)used_.Push(buffer);
  const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  return device_->next.BeginCommandBuffer(buffer, &info) == VK_SUCCESS ? buffer : nullptr;
}

VkCommandBuffer OwnCommands::End(VkCommandBuffer buffer) const {
  return device_->next.EndCommandBuffer(buffer) == VK_SUCCESS ? buffer : nullptr;
}

VkCommandBuffer OwnCommands::Reset(const QueryLists& queries) {
  VkCommandBuffer buffer = Begin();
  if (buffer == nullptr) return nullptr;
  for (const QueryList& list : queries) {
    for (const QueryRange& range : list.ranges()) {
      device_->next.CmdResetQueryPool(buffer, range.pool, range.first, range.count);
    }
  }
  return End(buffer);
}

void OwnCommands::Barrier(VkCommandBuffer buffer) const {
  const VkMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  device_->next.CmdPipelineBarrier(buffer, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                   VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0,
                                   1, &barrier, 0, nullptr, 0, nullptr);
}

VkCommandBuffer OwnCommands::Fetch(const QueryLists& queries, VkBuffer results, size_t place) {
  VkCommandBuffer buffer = Begin();
  if (buffer == nullptr) return nullptr;
  VkDeviceSize offset = (place + 1) * sizeof(uint64_t);
  for (const QueryKind kind : kQueryKinds) {
    const VkDeviceSize stride = WordsOf(kind) * sizeof(uint64_t);
    for (const QueryRange& range : queries[kind].ranges()) {
      device_->next.CmdCopyQueryPoolResults(buffer, range.pool, range.first, range.count, results,
                                            offset, stride,
                                            VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
      offset += range.count * stride;
    }
  }
  Barrier(buffer);
  device_->next.CmdFillBuffer(buffer, results, place * sizeof(uint64_t), sizeof(uint64_t), 1);
  Barrier(buffer);
  return End(buffer);
}

void OwnCommands::Submitted(VkQueue queue) {
  if (fenced_ > 0 || used_.size() < kBuffersPerFence) return;
  const DeviceFunctions& next = device_->next;
  const VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  VkFence fence = fence_;
  if (fence == VK_NULL_HANDLE &&
      next.CreateFence(device_->handle, &info, nullptr, &fence) != VK_SUCCESS) {
    return;
  }
  fence_ = fence;
  if (next.QueueSubmit(queue, 0, nullptr, fence_) == VK_SUCCESS) fenced_ = used_.size();
}

}  // namespace warpline::collector::vulkan
