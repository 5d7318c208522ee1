// Render passes, queries and labels, where Vulkan limits what a layer may add.
#include <string>

#include "tests/workloads/vulkan/cases.h"
#include "tests/workloads/vulkan/commands.h"

namespace vulkan_cases {

void RunDynamic(const Options& options, bool relay) {
  Gpu gpu;
  Pipelines pipelines(gpu);
  const Target whole = MakeTarget(gpu, nullptr, {96, 48});
  const Target split = MakeTarget(gpu, nullptr);
  const Target deferred = MakeTarget(gpu, MakeRenderPass(gpu, 2));
  const Target stereo = MakeTarget(gpu, MakeRenderPass(gpu, 1, 2), {64, 64}, 2);
  gpu.Name(VK_OBJECT_TYPE_RENDER_PASS, deferred.pass, "deferred");
  gpu.Name(VK_OBJECT_TYPE_RENDER_PASS, stereo.pass, "stereo");
  const Pipeline tiles = pipelines.Graphics({.name = "tiles"});
  const Pipeline bands = pipelines.Graphics({.name = "bands"});
  const Pipeline surfaces = pipelines.Graphics({.name = "surfaces", .pass = deferred.pass});
  const Pipeline lights =
      pipelines.Graphics({.name = "lights", .pass = deferred.pass, .subpass = 1});
  const Pipeline eyes = pipelines.Graphics({.name = "eyes", .pass = stereo.pass});
  Commands first(gpu), middle(gpu), last(gpu);
  VkFence fence = gpu.MakeFence();
  for (uint32_t frame = 1; frame <= options.frames; ++frame, Tally(kFrames)) {
    const auto band = [&](Commands& commands, float top, VkRenderingFlags flags) {
      commands.BeginRendering(split, flags);
      commands.Draw(bands, 2, {{0, top, 1, 0.25}, frame});
      commands.EndRendering();
    };
    first.Begin();
    first.BeginRendering(whole);
    first.Draw(tiles, 4, {.seed = frame});
    first.EndRendering();
    band(first, 0, VK_RENDERING_SUSPENDING_BIT);
    first.End();

    middle.Begin();
    for (const float top : {0.25F, 0.5F}) {
      band(middle, top, VK_RENDERING_RESUMING_BIT | VK_RENDERING_SUSPENDING_BIT);
    }
    middle.End();

    last.Begin();
    band(last, 0.75, VK_RENDERING_RESUMING_BIT);
    last.BeginPass(deferred);
    last.Draw(surfaces, 4, {.seed = frame});
    vkCmdNextSubpass(last.handle, VK_SUBPASS_CONTENTS_INLINE);
    last.Draw(lights, 2, {{0, 0, 1, 0.5}, frame + 100});
    last.EndPass();
    last.BeginPass(stereo);
    last.Draw(eyes, 2, {.seed = frame});
    last.EndPass();
    for (const Target* target : {&whole, &split, &deferred, &stereo}) last.Read(*target);
    last.End();
    Submission submission = {.commands = {&first, &last}, .fence = fence, .value = 1};
    if (relay) submission.commands = {&first, &middle, &last};
    Submit(gpu.queues.front(), submission);
    gpu.Wait(fence);
    for (const Target* target : {&whole, &split, &deferred, &stereo}) AddToChecksum(target->pixels);
  }
}

void RunNewerCommands(const Options& options) {
  Gpu gpu;
  Pipelines pipelines(gpu);
  const Target target = MakeTarget(gpu, nullptr);
  const Pipeline tiles = pipelines.Graphics({.name = "tiles"});
  const Pipeline step = pipelines.Compute("step");
  const Data data = pipelines.MakeData();
  Commands commands(gpu);
  const auto record = [&]<typename... Rest>(const char* name, Rest... rest) {
    const PFN_vkVoidFunction command = vkGetDeviceProcAddr(gpu.device, name);
    if (command == nullptr) return Require(false, std::string("there is no ") + name);
    reinterpret_cast<void (*)(VkCommandBuffer, Rest...)>(command)(commands.handle, rest...);
  };
  const void* const nothing = nullptr;
  const auto bind_shader = [&](const VkShaderStageFlagBits stage) {
    record("vkCmdBindShadersEXT", 1U, &stage, nothing);
  };
  VkFence fence = gpu.MakeFence();
  for (uint32_t frame = 0; frame < options.frames; ++frame) {
    commands.Begin();
    commands.Dispatch(step, data, {});
    bind_shader(VK_SHADER_STAGE_COMPUTE_BIT);
    vkCmdDispatch(commands.handle, 1, 1, 1);
    record("vkCmdExecuteGeneratedCommandsEXT", VK_FALSE, nothing);
    commands.BeginRendering(target);
    commands.Draw(tiles, 2, {});
    record("vkCmdExecuteGeneratedCommandsEXT", VK_FALSE, nothing);
    bind_shader(VK_SHADER_STAGE_VERTEX_BIT);
    vkCmdDraw(commands.handle, 3, 1, 0, 0);
    record("vkCmdEndRendering2KHR", nothing);
    commands.Read(target);
    commands.End();
    Submit(gpu.queues.front(), {{&commands}, fence});
    gpu.Wait(fence);
    AddToChecksum(target.pixels);
  }
}

void RunOwnQueries(const Options& options) {
  Gpu gpu;
  Pipelines pipelines(gpu);
  const Target target = MakeTarget(gpu, MakeRenderPass(gpu));
  const Pipeline tiles = pipelines.Graphics({.name = "tiles", .pass = target.pass});
  const auto make_pool = [&](VkQueryType type) {
    return gpu.Make(
        vkCreateQueryPool, vkDestroyQueryPool,
        {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
         .queryType = type,
         .queryCount = 2,
         .pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT});
  };
  const auto result = [&](VkQueryPool pool, uint32_t query) {
    uint64_t value = 0;
    Check(vkGetQueryPoolResults(gpu.device, pool, query, 1, sizeof(value), &value, sizeof(value),
                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    return value;
  };
  VkQueryPool times = make_pool(VK_QUERY_TYPE_TIMESTAMP);
  VkQueryPool samples = make_pool(VK_QUERY_TYPE_OCCLUSION);
  VkQueryPool vertices = make_pool(VK_QUERY_TYPE_PIPELINE_STATISTICS);
  Commands commands(gpu);
  VkFence fence = gpu.MakeFence();
  for (uint32_t frame = 0; frame < options.frames; ++frame, Tally(kFrames)) {
    commands.Begin();
    for (VkQueryPool pool : {times, samples, vertices}) {
      vkCmdResetQueryPool(commands.handle, pool, 0, 2);
    }
    vkCmdWriteTimestamp(commands.handle, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, times, 0);
    // One query holds a whole pass. The others begin between two draws with one pipeline.
    vkCmdBeginQuery(commands.handle, vertices, 0, 0);
    commands.BeginPass(target);
    commands.Draw(tiles, 4, {});
    commands.EndPass();
    vkCmdEndQuery(commands.handle, vertices, 0);
    commands.BeginPass(target);
    commands.Draw(tiles, 1, {.seed = frame});
    vkCmdBeginQuery(commands.handle, vertices, 1, 0);
    vkCmdBeginQuery(commands.handle, samples, 0, VK_QUERY_CONTROL_PRECISE_BIT);
    commands.Draw(tiles, 2, {{0, 0, 0.5, 0.5}});
    vkCmdEndQuery(commands.handle, samples, 0);
    vkCmdEndQuery(commands.handle, vertices, 1);
    commands.Draw(tiles, 1, {{0.75, 0.75, 0.25, 0.25}});
    commands.EndPass();
    vkCmdWriteTimestamp(commands.handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, times, 1);
    commands.Read(target);
    commands.End();
    Submit(gpu.queues.front(), {{&commands}, fence});
    gpu.Wait(fence);
    Require(result(times, 1) > result(times, 0), "the timestamps are out of order");
    Require(result(samples, 0) == 1024, "the occlusion query is wrong");
    Require(result(vertices, 0) == 24 && result(vertices, 1) == 12, "the statistics are wrong");
    AddToChecksum(target.pixels);
  }
}

void RunLabels(const Options& options) {
  constexpr int kDepth = 32;
  Gpu gpu;
  Pipelines pipelines(gpu);
  Queue& queue = gpu.queues.front();
  const Pipeline step = pipelines.Compute("step");
  const Data data = pipelines.MakeData();
  const std::string long_name(5000, 'x');
  const VkDebugUtilsLabelEXT tick = LabelInfo("tick"), mark = LabelInfo("queue mark");
  Commands opening(gpu), closing(gpu), odd(gpu);
  VkFence fence = gpu.MakeFence();
  for (uint32_t frame = 0; frame < options.frames; ++frame) {
    opening.Begin();
    opening.BeginLabel("across");
    opening.Dispatch(step, data, {.seed = frame});
    opening.InsertLabel("mark");
    opening.End();

    closing.Begin();
    closing.Dispatch(step, data, {});
    closing.EndLabel();
    closing.End();

    odd.Begin();
    for (int depth = 0; depth < kDepth; ++depth) odd.BeginLabel("deep");
    odd.Dispatch(step, data, {});
    for (int depth = 0; depth < kDepth; ++depth) odd.EndLabel();
    for (const char* name :
         {long_name.c_str(), "<b>\"bold\" & 'é'", "bad \xff\xfe", "\x1b[31mred"}) {
      odd.BeginLabel(name);
      odd.Dispatch(step, data, {});
      odd.EndLabel();
    }
    odd.End();

    gpu.begin_queue_label(queue.handle, &tick);
    Submit(queue, {{&opening}});
    Submit(queue, {{&closing}});
    gpu.end_queue_label(queue.handle);
    gpu.insert_queue_label(queue.handle, &mark);
    Submit(queue, {{&odd}, fence});
    Counts on_queue = {};
    on_queue[kLabels] = 2;
    on_queue[kFrames] = 3;
    Tally(on_queue);
    gpu.Wait(fence);
    AddToChecksum(data);
  }
}

}  // namespace vulkan_cases
