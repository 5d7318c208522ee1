#include "agent/collector/vulkan/result_ring.h"

namespace warpline::collector::vulkan {
namespace {

// Cached if it can be, since the host reads it.
std::optional<uint32_t> ReadableMemoryType(const VkPhysicalDeviceMemoryProperties& memory,
                                           uint32_t allowed) {
  constexpr VkMemoryPropertyFlags kNeeded =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  for (const VkMemoryPropertyFlags wanted :
       {kNeeded | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, kNeeded}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 &&
          (memory.memoryTypes[type].propertyFlags & wanted) == wanted) {
        return type;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

ResultRing::~ResultRing() {
  if (buffer_ != VK_NULL_HANDLE) device_->next.DestroyBuffer(device_->handle, buffer_, nullptr);
  if (memory_ != VK_NULL_HANDLE) device_->next.FreeMemory(device_->handle, memory_, nullptr);
}

void ResultRing::Make() {
  const DeviceFunctions& next = device_->next;
  VkDevice device = device_->handle;
  const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = kWords * sizeof(uint64_t),
                                   .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkBuffer buffer = VK_NULL_HANDLE;
  if (next.CreateBuffer(device, &info, nullptr, &buffer) != VK_SUCCESS) return;
  buffer_ = buffer;
  VkMemoryRequirements needs{};
  next.GetBufferMemoryRequirements(device, buffer_, &needs);
  const std::optional<uint32_t> type = ReadableMemoryType(device_->memory, needs.memoryTypeBits);
  if (!type) return;
  const VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                           .allocationSize = needs.size,
                                           .memoryTypeIndex = *type};
  VkDeviceMemory memory = VK_NULL_HANDLE;
  if (next.AllocateMemory(device, &allocation, nullptr, &memory) != VK_SUCCESS) return;
  memory_ = memory;
  void* mapped = nullptr;
  if (next.BindBufferMemory(device, buffer_, memory_, 0) == VK_SUCCESS &&
      next.MapMemory(device, memory_, 0, VK_WHOLE_SIZE, 0, &mapped) == VK_SUCCESS) {
    words_ = static_cast<uint64_t*>(mapped);
  }
}

std::optional<size_t> ResultRing::Take(size_t words) {
  if (!std::exchange(tried_, true)) Make();
  const size_t to_end = kWords - taken_ % kWords;
  const size_t start = words <= to_end ? taken_ : taken_ + to_end;
  if (released_ == taken_) released_ = start;
  if (words_ == nullptr || start + words - released_ > kWords) {
    released_ = std::min(released_, taken_);
    return std::nullopt;
  }
  taken_ = start + words;
  return start % kWords;
}

}  // namespace warpline::collector::vulkan
