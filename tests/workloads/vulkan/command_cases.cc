// The ways to record a command buffer and to use it again.
#include <thread>
#include <vector>

#include "tests/workloads/vulkan/cases.h"
#include "tests/workloads/vulkan/commands.h"

namespace vulkan_cases {

void RunCompute(const Options& options) {
  Gpu gpu;
  Pipelines pipelines(gpu);
  const Pipeline narrow = pipelines.Compute("narrow", 32);
  const Pipeline wide = pipelines.Compute("wide", 128);
  const Pipeline indirect = pipelines.Compute("indirect", 16);
  const Data data = pipelines.MakeData(4096);
  const Buffer result = gpu.MakeBuffer(4096);
  const Buffer arguments = gpu.MakeBuffer(3);
  arguments.words[0] = 5;
  arguments.words[1] = arguments.words[2] = 1;
  Commands commands(gpu);
  VkFence fence = gpu.MakeFence();
  for (uint32_t frame = 0; frame < options.frames; ++frame, Tally(kFrames)) {
    commands.Begin();
    commands.Fill(data, frame);
    commands.Dispatch(narrow, data, {.seed = 1});
    commands.Dispatch(wide, data, {.seed = 2});
    commands.Dispatch(indirect, data, {.seed = 3}, &arguments);
    commands.Copy(data, result);
    commands.End();
    Submit(gpu.queues.front(), {{&commands}, fence});
    gpu.Wait(fence);
    AddToChecksum(result);
  }
}

void RunReuse(const Options& options) {
  Gpu gpu;
  Pipelines pipelines(gpu);
  const Target target = MakeTarget(gpu, MakeRenderPass(gpu));
  const Pipeline tiles = pipelines.Graphics({.name = "tiles", .pass = target.pass});
  const Pipeline step = pipelines.Compute("step");
  const Data data = pipelines.MakeData();
  const auto record = [&](const char* label, VkCommandBufferUsageFlags usage, uint32_t draws) {
    Commands commands(gpu);
    commands.Begin(usage);
    commands.BeginLabel(label);
    commands.Dispatch(step, data, {.seed = draws});
    commands.BeginPass(target);
    commands.Draw(tiles, draws, {});
    commands.EndPass();
    commands.Read(target);
    commands.EndLabel();
    commands.End();
    return commands;
  };
  const Commands shared = record("shared", kSimultaneous, 2);
  const Commands last = record("frame", kReusable, 4);
  Queue& queue = gpu.queues.front();
  VkSemaphore gate = gpu.MakeSemaphore(VK_SEMAPHORE_TYPE_TIMELINE);
  VkFence fence = gpu.MakeFence();
  for (uint32_t frame = 1; frame <= options.frames; ++frame, Tally(kFrames)) {
    // The gate makes sure that the first submission is still pending at the second.
    Submit(queue, {.commands = {&shared}, .waits = {gate}, .value = frame});
    Submit(queue, {{&shared, &shared}});
    Submit(queue, {{&last}, fence});
    gpu.Signal(gate, frame);
    gpu.Wait(fence);
    AddToChecksum(data);
    AddToChecksum(target.pixels);
  }
}

void RunSecondary(const Options& options) {
  Gpu gpu;
  Pipelines pipelines(gpu);
  Queue& queue = gpu.queues.front();
  const Target target = MakeTarget(gpu, MakeRenderPass(gpu));
  const Pipeline moving = pipelines.Graphics({.name = "moving", .pass = target.pass});
  const Pipeline still = pipelines.Graphics({.name = "still", .pass = target.pass});
  const Pipeline overlay = pipelines.Graphics({.name = "overlay", .pass = target.pass});
  const Pipeline step = pipelines.Compute("step");
  const Data data = pipelines.MakeData();
  const auto secondary = [&] { return Commands(gpu, queue, VK_COMMAND_BUFFER_LEVEL_SECONDARY); };

  Commands reused = secondary();
  reused.Begin(kReusable, &target);
  reused.BeginLabel("background");
  reused.Draw(still, 2, {{0, 0.75, 1, 0.25}});
  reused.EndLabel();
  reused.End();
  Commands shared_draws = secondary();
  shared_draws.Begin(kSimultaneous, &target);
  shared_draws.Draw(overlay, 4, {{0, 0, 1, 0.5}});
  shared_draws.End();
  Commands shared_step = secondary();
  shared_step.Begin(kSimultaneous);
  shared_step.Dispatch(step, data, {});
  shared_step.End();

  Commands fresh_step = secondary();
  std::vector<Commands> rows = {secondary(), secondary(), secondary()};
  Commands primary(gpu);
  VkFence fence = gpu.MakeFence();
  for (uint32_t frame = 0; frame < options.frames; ++frame, Tally(kFrames)) {
    std::vector<std::jthread> threads;
    threads.reserve(rows.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      threads.emplace_back([&, row] {
        rows[row].Begin(kOnce, &target);
        rows[row].Draw(moving, 8, {{0, static_cast<float>(row) / 4, 1, 0.25}, frame});
        rows[row].End();
      });
    }
    fresh_step.Begin();
    fresh_step.Dispatch(step, data, {.seed = frame});
    fresh_step.End();
    threads.clear();

    primary.Begin();
    primary.BeginLabel("frame");
    primary.Execute({&shared_step, &fresh_step});
    const auto pass = [&](const char* name, const std::vector<const Commands*>& secondaries) {
      primary.BeginLabel(name);
      primary.BeginPass(target, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
      primary.Execute(secondaries);
      primary.EndPass();
      primary.EndLabel();
    };
    pass("shared", {&shared_draws, &shared_draws});
    pass("threads", {&rows[0], &rows[1], &rows[2], &reused});
    primary.Read(target);
    primary.EndLabel();
    primary.End();
    Submit(queue, {{&primary}, fence});
    gpu.Wait(fence);
    AddToChecksum(data);
    AddToChecksum(target.pixels);
  }
}

void RunPastLimits(const Options& options) {
  constexpr int kDepth = 40;
  Gpu gpu;
  Pipelines pipelines(gpu);
  const Data data = pipelines.MakeData();
  Commands shared(gpu, gpu.queues.front(), VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  shared.Begin(kSimultaneous);
  shared.Dispatch(pipelines.Compute("step"), data, {});
  shared.End();
  Commands primary(gpu);
  primary.Begin(kReusable);
  for (int depth = 0; depth < kDepth; ++depth) primary.BeginLabel("deep");
  primary.Execute({&shared, &shared});
  for (int depth = 0; depth < kDepth; ++depth) primary.EndLabel();
  primary.End();
  VkFence fence = gpu.MakeFence();
  for (uint32_t frame = 0; frame < options.frames; ++frame, Tally(kFrames)) {
    Submit(gpu.queues.front(), {{&primary}, fence});
    gpu.Wait(fence);
    AddToChecksum(data);
  }
}

void RunInvalid(const Options&) {
  Gpu gpu;
  const Buffer buffer = gpu.MakeBuffer(16);
  Commands commands(gpu);
  commands.Begin();
  // No barrier parts the two writes, which only synchronisation validation can see.
  for (const uint32_t word : {1, 2}) {
    vkCmdFillBuffer(commands.handle, buffer.handle, 0, buffer.bytes, word);
  }
  commands.End();
}

void RunAfterEnd(const Options&) {
  Gpu gpu;
  Commands commands(gpu);
  commands.Begin();
  commands.End();
  commands.Fill(gpu.MakeBuffer(16), 0);
}

}  // namespace vulkan_cases
