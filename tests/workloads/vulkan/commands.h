// A command buffer that counts what it holds.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/workloads/vulkan/gpu.h"
#include "tests/workloads/vulkan/pipelines.h"
#include "tests/workloads/vulkan/tally.h"
#include "tests/workloads/vulkan/targets.h"

namespace vulkan_cases {

constexpr VkCommandBufferUsageFlags kOnce = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
constexpr VkCommandBufferUsageFlags kReusable = 0;
constexpr VkCommandBufferUsageFlags kSimultaneous = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;

VkDebugUtilsLabelEXT LabelInfo(const char* name);

// Each has a pool of its own, so any thread may record it.
class Commands {
 public:
  Commands(Gpu& gpu, const Queue& queue,
           VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY);
  explicit Commands(Gpu& gpu) : Commands(gpu, gpu.queues.front()) {}

  // A secondary command buffer names the target whose pass it continues, if any.
  void Begin(VkCommandBufferUsageFlags usage = kOnce, const Target* inside = nullptr);
  void End();
  void Execute(const std::vector<const Commands*>& secondaries);
  // What follows, on the device or the host, sees all that came before.
  void Barrier();

  void BeginLabel(const char* name);
  void EndLabel();
  void InsertLabel(const char* name);

  void BeginPass(const Target& target, VkSubpassContents contents = VK_SUBPASS_CONTENTS_INLINE);
  void EndPass();
  // Dynamic rendering.
  void BeginRendering(const Target& target, VkRenderingFlags flags = 0);
  void EndRendering();
  // Binds the pipeline, and draws `count` columns that together fill the area.
  void Draw(const Pipeline& pipeline, uint32_t count, Constants constants);

  // These end with a barrier. An indirect dispatch takes its grid from `arguments`.
  void Dispatch(const Pipeline& pipeline, const Data& data, const Constants& constants,
                const Buffer* arguments = nullptr);
  void Copy(const Buffer& from, const Buffer& to);
  void Fill(const Buffer& buffer, uint32_t word);
  void Read(const Target& target);

  VkCommandBuffer handle = nullptr;
  Counts counts = {};

 private:
  void SetViewport(const Target& target);
  void ChangeLayout(const Target& target, VkImageLayout from, VkImageLayout to);

  const Gpu& gpu_;
  VkCommandPool pool_;
  bool primary_;
};

struct Submission {
  std::vector<const Commands*> commands;
  VkFence fence = nullptr;
  std::vector<VkSemaphore> waits;
  VkSemaphore signal = nullptr;
  // If it is not 0, the semaphores are timelines, and the submission is by vkQueueSubmit2.
  uint64_t value = 0;
};

// Any thread may call this.
void Submit(Queue& queue, const Submission& submission);

}  // namespace vulkan_cases
