// Hooks for queues. Where a submission needs command buffers of the layer's, they go into the
// program's own batch, so its semaphores and fences cover them too.

#include "agent/collector/guest.h"
#include "agent/collector/vulkan/command_buffers.h"
#include "agent/collector/vulkan/hooks.h"
#include "agent/collector/vulkan/queue.h"

namespace warpline::collector::vulkan {
namespace {

// How each of the two forms of a batch lists its command buffers.
template <typename Batch>
struct Form;

template <>
struct Form<VkSubmitInfo> {
  using Entry = VkCommandBuffer;
  static constexpr auto kCount = &VkSubmitInfo::commandBufferCount;
  static constexpr auto kEntries = &VkSubmitInfo::pCommandBuffers;
  static VkCommandBuffer BufferOf(Entry entry) { return entry; }
  static Entry EntryOf(VkCommandBuffer buffer) { return buffer; }
};

template <>
struct Form<VkSubmitInfo2> {
  using Entry = VkCommandBufferSubmitInfo;
  static constexpr auto kCount = &VkSubmitInfo2::commandBufferInfoCount;
  static constexpr auto kEntries = &VkSubmitInfo2::pCommandBufferInfos;
  static VkCommandBuffer BufferOf(const Entry& entry) { return entry.commandBuffer; }
  static Entry EntryOf(VkCommandBuffer buffer) {
    return {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = buffer};
  }
};

// A copy of the program's batches, with the layer's command buffers added.
template <typename Batch>
class WrappedBatches {
  using Form = vulkan::Form<Batch>;

 public:
  // False if memory is short; the queue has then been told nothing.
  bool Make(std::span<const Batch> batches, Queue* queue, const TracedCall& call) {
    size_t count = 0;
    for (const Batch& batch : batches) count += batch.*Form::kCount;
    // Room for all at once, since the batches point into it. Each may get one before and one after.
    if (!batches_.Append(batches) || !entries_.Reserve(3 * count) || !recordings_.Reserve(count)) {
      return false;
    }
    for (Batch& batch : batches_) {
      if (!PrepareDeviceMasks(&batch)) return false;
    }
    for (Batch& batch : batches_) Wrap(&batch, queue, call);
    return true;
  }

  const Batch* data() const { return batches_.data(); }

 private:
  static constexpr VkStructureType kGroupType = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO;

  // That structure has a mask for each command buffer, so it must grow with the batch.
  bool PrepareDeviceMasks(Batch* batch) {
    if (FindInChain<VkDeviceGroupSubmitInfo>(batch->pNext, kGroupType) == nullptr) return true;
    while (masks_.size() < size_t{3} * (batch->*Form::kCount)) {
      if (!masks_.Push(1)) return false;
    }
    return chain_.Edit<VkDeviceGroupSubmitInfo>(&batch->pNext, kGroupType) != nullptr;
  }

  void Wrap(Batch* batch, Queue* queue, const TracedCall& call) {
    const std::span own(batch->*Form::kEntries, batch->*Form::kCount);
    recordings_.Truncate();
    for (const auto& entry : own) (void)recordings_.Push(&RecordingOf(Form::BufferOf(entry)));
    const size_t first = entries_.size();
    for (size_t done = 0; done < own.size();) {
      const Queue::Wrapping group =
          queue->Wrap({recordings_.data() + done, own.size() - done}, call);
      if (group.before != nullptr) (void)entries_.Push(Form::EntryOf(group.before));
      (void)entries_.Append(own.subspan(done, group.count));
      if (group.after != nullptr) (void)entries_.Push(Form::EntryOf(group.after));
      done += group.count;
    }
    if (entries_.size() - first == own.size()) return;
    batch->*Form::kEntries = entries_.data() + first;
    batch->*Form::kCount = entries_.size() - first;
    // Only a device of one GPU is timed, so every mask is 1.
    if (auto* masks = chain_.Edit<VkDeviceGroupSubmitInfo>(&batch->pNext, kGroupType)) {
      masks->commandBufferCount = batch->*Form::kCount;
      masks->pCommandBufferDeviceMasks = masks_.data();
    }
  }

  Vector<Batch> batches_;
  Vector<typename Form::Entry> entries_;
  Vector<const Recording*> recordings_;
  Vector<uint32_t> masks_;
  ChainEditor chain_;
};

template <auto kNext, typename Batch>
VkResult Submit(const char* name, VkQueue handle, uint32_t count, const Batch* batches,
                VkFence fence) {
  Queue* queue = Queue::Of(handle);
  const auto pass_on = [&] {
    CountLoss(wire::kLossLayerMemory);
    return (DeviceOf(handle)->next.*kNext)(handle, count, batches, fence);
  };
  if (queue == nullptr) return pass_on();
  const TracedCall call(name);
  const Lock lock(queue->submit_mutex());
  ReadFinishedWork(queue->device());
  WrappedBatches<Batch> wrapped;
  if (!wrapped.Make({batches, count}, queue, call)) return pass_on();
  const VkResult result = (queue->next().*kNext)(handle, count, wrapped.data(), fence);
  queue->Commit(call, call.End(result), result == VK_SUCCESS);
  return result;
}

template <auto kNext, Step::Action kAction, typename... Rest>
void QueueLabel(VkQueue handle, Rest... label) {
  const char* text = nullptr;
  ((text = label->pLabelName), ...);
  if (Queue* queue = Queue::Of(handle)) queue->Label(kAction, text);
  (DeviceOf(handle)->next.*kNext)(handle, label...);
}

void GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue* found) {
  const Device& device = *DeviceOf(handle);
  device.next.GetDeviceQueue(handle, family, index, found);
  for (Queue* queue : device.queues) queue->Offer(family, index, 0, *found);
}

void GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2* info, VkQueue* found) {
  const Device& device = *DeviceOf(handle);
  device.next.GetDeviceQueue2(handle, info, found);
  for (Queue* queue : device.queues) {
    queue->Offer(info->queueFamilyIndex, info->queueIndex, info->flags, *found);
  }
}

}  // namespace

PFN_vkVoidFunction FindSubmitHook(const char* name) {
#define WL_SUBMIT(function)                                                  \
  WL_VULKAN_HOOK(function, [](auto... arguments) {                           \
    return Submit<&DeviceFunctions::function>("vk" #function, arguments...); \
  })
#define WL_LABEL(function, action) \
  WL_VULKAN_HOOK(function, QueueLabel<&DeviceFunctions::function, Step::action>)
  WL_SUBMIT(QueueSubmit)
  WL_SUBMIT(QueueSubmit2)
  WL_SUBMIT(QueueSubmit2KHR)
  WL_LABEL(QueueBeginDebugUtilsLabelEXT, kBeginLabel)
  WL_LABEL(QueueEndDebugUtilsLabelEXT, kEndLabel)
  WL_LABEL(QueueInsertDebugUtilsLabelEXT, kInsertLabel)
#undef WL_LABEL
#undef WL_SUBMIT
  WL_VULKAN_HOOK(GetDeviceQueue, GetDeviceQueue)
  WL_VULKAN_HOOK(GetDeviceQueue2, GetDeviceQueue2)
  return nullptr;
}

}  // namespace warpline::collector::vulkan
