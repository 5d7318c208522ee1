// Submissions that wait for other queues, and for the host.
#include <barrier>
#include <deque>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "tests/workloads/vulkan/cases.h"
#include "tests/workloads/vulkan/commands.h"

namespace vulkan_cases {

void RunQueues(const Options& options) {
  Gpu gpu;
  Pipelines pipelines(gpu);
  const Target target = MakeTarget(gpu, MakeRenderPass(gpu));
  const Pipeline tiles = pipelines.Graphics({.name = "tiles", .pass = target.pass});
  const Pipeline step = pipelines.Compute("step");
  const Data data = pipelines.MakeData();
  const Buffer staging = gpu.MakeBuffer(1024);
  const Data uploaded = pipelines.MakeData();
  Queue& main_queue = gpu.queues.front();
  gpu.Name(VK_OBJECT_TYPE_QUEUE, main_queue.handle, "main queue");
  Note("queues", std::to_string(gpu.queues.size()));

  // All threads meet when the workers have submitted, and again when the frame is done.
  std::barrier meeting(4);
  std::vector<VkSemaphore> done;
  std::vector<std::jthread> workers;
  const auto start = [&](Queue& queue, const char* label,
                         const std::function<void(Commands&, uint32_t)>& record) {
    done.push_back(gpu.MakeSemaphore(VK_SEMAPHORE_TYPE_BINARY));
    workers.emplace_back([&options, &meeting, &queue, label, record, signal = done.back(),
                          commands = Commands(gpu, queue)]() mutable {
      for (uint32_t frame = 0; frame < options.frames; ++frame) {
        commands.Begin();
        commands.BeginLabel(label);
        record(commands, frame);
        commands.EndLabel();
        commands.End();
        Submit(queue, {.commands = {&commands}, .signal = signal});
        meeting.arrive_and_wait();
        meeting.arrive_and_wait();
      }
    });
  };
  start(main_queue, "draw", [&](Commands& commands, uint32_t frame) {
    commands.BeginPass(target);
    commands.Draw(tiles, 4, {.seed = frame});
    commands.EndPass();
  });
  start(
      gpu.QueueWith(VK_QUEUE_COMPUTE_BIT, VK_QUEUE_GRAPHICS_BIT), "simulate",
      [&](Commands& commands, uint32_t frame) { commands.Dispatch(step, data, {.seed = frame}); });
  start(gpu.QueueWith(VK_QUEUE_TRANSFER_BIT, VK_QUEUE_COMPUTE_BIT), "upload",
        [&](Commands& commands, uint32_t frame) {
          commands.Fill(staging, frame);
          commands.Copy(staging, uploaded);
        });

  Commands gather(gpu);
  VkFence fence = gpu.MakeFence();
  for (uint32_t frame = 0; frame < options.frames; ++frame, Tally(kFrames)) {
    gather.Begin();
    gather.BeginLabel("frame");
    gather.Dispatch(step, uploaded, {});
    gather.Read(target);
    gather.EndLabel();
    gather.End();
    meeting.arrive_and_wait();
    Submit(main_queue, {{&gather}, fence, done});
    gpu.Wait(fence);
    AddToChecksum(data);
    AddToChecksum(uploaded);
    AddToChecksum(target.pixels);
    meeting.arrive_and_wait();
  }
}

void RunSharedQueue(const Options& options) {
  Gpu gpu;
  std::deque<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    Commands commands(gpu);
    commands.Begin(kReusable);
    commands.Fill(gpu.MakeBuffer(16), i);
    commands.End();
    threads.emplace_back([&gpu, &options, commands, fence = gpu.MakeFence()] {
      // Its lock is this thread's alone.
      Queue queue = {.handle = gpu.queues.front().handle};
      for (uint32_t frame = 0; frame < options.frames; ++frame, Tally(kFrames)) {
        Submit(queue, {{&commands}, fence});
        gpu.Wait(fence);
      }
    });
  }
}

// Nothing runs until all is submitted, so a layer that waits for a result never returns.
void RunTimeline(const Options& options) {
  constexpr uint32_t kHeldBack = 40;
  Gpu gpu;
  Pipelines pipelines(gpu);
  const Pipeline step = pipelines.Compute("step");
  const Data data = pipelines.MakeData();
  VkSemaphore gate = gpu.MakeSemaphore(VK_SEMAPHORE_TYPE_TIMELINE);
  VkSemaphore finished = gpu.MakeSemaphore(VK_SEMAPHORE_TYPE_TIMELINE);
  VkFence fence = gpu.MakeFence();
  std::vector<Commands> steps;
  for (uint32_t i = 0; i < kHeldBack; ++i) {
    Commands& commands = steps.emplace_back(gpu);
    commands.Begin(kReusable);
    commands.Dispatch(step, data, {.seed = i});
    commands.End();
  }
  for (uint64_t round = 1; round <= options.frames; ++round) {
    for (const Commands& commands : steps) {
      Submit(gpu.queues.front(), {.commands = {&commands},
                                  .fence = &commands == &steps.front() ? fence : nullptr,
                                  .waits = {gate},
                                  .signal = &commands == &steps.back() ? finished : nullptr,
                                  .value = round});
      Tally(kFrames);
      Require(vkWaitForFences(gpu.device, 1, &fence, true, 0) == VK_TIMEOUT &&
                  vkGetFenceStatus(gpu.device, fence) == VK_NOT_READY,
              "a submission ran before its semaphore was signalled");
    }
    gpu.Signal(gate, round);
    const VkSemaphoreWaitInfo wait = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                      .semaphoreCount = 1,
                                      .pSemaphores = &finished,
                                      .pValues = &round};
    Check(vkWaitSemaphores(gpu.device, &wait, UINT64_MAX));
    gpu.Wait(fence);
    AddToChecksum(data);
  }
}

}  // namespace vulkan_cases
