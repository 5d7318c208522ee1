// A Vulkan layer that offers what is newer than lavapipe 22.3, in older terms: queues that lock
// themselves, vkCmdEndRendering2KHR, and shader objects and generated commands that do nothing.

#include <mutex>

#include "tests/fakes/vulkan_layer.h"

namespace fake_layer {
namespace {

std::mutex queue_mutex;

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
  const std::lock_guard lock(queue_mutex);
  return FAKE_BELOW(QueueSubmit)(queue, count, batches, fence);
}

void EndRendering2(VkCommandBuffer buffer, const void* /*info*/) {
  FAKE_BELOW(CmdEndRendering)(buffer);
}

void DoNothing() {}

}  // namespace

PFN_vkVoidFunction FindHook(const char* name) {
  FAKE_HOOK(QueueSubmit, QueueSubmit)
  const std::string_view wanted = name;
  if (wanted == "vkCmdEndRendering2KHR") return reinterpret_cast<PFN_vkVoidFunction>(EndRendering2);
  return wanted == "vkCmdBindShadersEXT" || wanted == "vkCmdExecuteGeneratedCommandsEXT" ? DoNothing
                                                                                         : nullptr;
}

}  // namespace fake_layer
