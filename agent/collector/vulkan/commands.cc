// Hooks for the commands that give a command buffer its structure: passes, labels and barriers.

#include "agent/collector/vulkan/command_buffers.h"
#include "agent/collector/vulkan/hooks.h"

namespace warpline::collector::vulkan {
namespace {

VkResult BeginCommandBuffer(VkCommandBuffer buffer, const VkCommandBufferBeginInfo* info) {
  Recording& recording = RecordingOf(buffer);
  const VkResult result = recording.next().BeginCommandBuffer(buffer, info);
  recording.AfterBegin(*info);
  return result;
}

VkResult EndCommandBuffer(VkCommandBuffer buffer) {
  Recording& recording = RecordingOf(buffer);
  recording.End();
  return recording.next().EndCommandBuffer(buffer);
}

// One that may be repeated begins a call of its own, since commands may have to come before it.
void ExecuteCommands(VkCommandBuffer buffer, uint32_t count, const VkCommandBuffer* secondaries) {
  Recording& recording = RecordingOf(buffer);
  uint32_t first = 0;
  for (uint32_t i = 0; i < count; ++i) {
    const Recording& secondary = RecordingOf(secondaries[i]);
    if (i > first && !secondary.shared().empty()) {
      recording.next().CmdExecuteCommands(buffer, i - first, secondaries + first);
      first = i;
    }
    recording.Execute(secondary);
  }
  recording.next().CmdExecuteCommands(buffer, count - first, secondaries + first);
}

void BindPipeline(VkCommandBuffer buffer, VkPipelineBindPoint point, VkPipeline pipeline) {
  Recording& recording = RecordingOf(buffer);
  recording.Bind(point, pipeline);
  recording.next().CmdBindPipeline(buffer, point, pipeline);
}

// A shader object takes the place of the pipeline that was bound.
void BindShaders(VkCommandBuffer buffer, uint32_t count, const VkShaderStageFlagBits* stages,
                 const void* shaders) {
  Recording& recording = RecordingOf(buffer);
  for (const VkShaderStageFlagBits stage : std::span(stages, count)) {
    recording.Bind(stage == VK_SHADER_STAGE_COMPUTE_BIT ? VK_PIPELINE_BIND_POINT_COMPUTE
                                                        : VK_PIPELINE_BIND_POINT_GRAPHICS,
                   VK_NULL_HANDLE);
  }
  recording.next().CmdBindShadersEXT(buffer, count, stages, shaders);
}

bool Delegates(VkSubpassContents contents) {
  return contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS;
}
bool Delegates(const VkSubpassBeginInfo* info) { return Delegates(info->contents); }

template <auto kNext, typename Contents>
void BeginRenderPass(VkCommandBuffer buffer, const VkRenderPassBeginInfo* info, Contents contents) {
  Recording& recording = RecordingOf(buffer);
  const RenderPassFacts facts = recording.device().render_passes.Get(info->renderPass);
  recording.BeginPass({.name = facts.name.text(),
                       .area = info->renderArea.extent,
                       .has_one_view = facts.has_one_view,
                       .delegates = Delegates(contents)});
  (recording.next().*kNext)(buffer, info, contents);
}

template <auto kNext>
void BeginRendering(VkCommandBuffer buffer, const VkRenderingInfo* info) {
  Recording& recording = RecordingOf(buffer);
  const auto has = [info](VkRenderingFlags flag) { return (info->flags & flag) != 0; };
  recording.BeginPass({.area = info->renderArea.extent,
                       .has_one_view = info->viewMask == 0,
                       .delegates = has(VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT),
                       .resumes = has(VK_RENDERING_RESUMING_BIT),
                       .suspends = has(VK_RENDERING_SUSPENDING_BIT)});
  (recording.next().*kNext)(buffer, info);
}

template <auto kNext, typename Contents, typename... Rest>
void NextSubpass(VkCommandBuffer buffer, Contents contents, Rest... rest) {
  Recording& recording = RecordingOf(buffer);
  recording.NextSubpass(Delegates(contents));
  (recording.next().*kNext)(buffer, contents, rest...);
}

template <auto kNext, typename... Rest>
void EndPass(VkCommandBuffer buffer, Rest... rest) {
  Recording& recording = RecordingOf(buffer);
  recording.EndPass();
  (recording.next().*kNext)(buffer, rest...);
  recording.AfterEndPass();
}

const char* TextOf() { return nullptr; }
const char* TextOf(const VkDebugUtilsLabelEXT* label) { return label->pLabelName; }
const char* TextOf(const VkDebugMarkerMarkerInfoEXT* marker) { return marker->pMarkerName; }

template <auto kNext, Step::Action kAction, typename... Rest>
void Label(VkCommandBuffer buffer, Rest... rest) {
  Recording& recording = RecordingOf(buffer);
  recording.Label(kAction, TextOf(rest...));
  (recording.next().*kNext)(buffer, rest...);
}

// Tells the recording, which needs no argument, and passes the command on.
template <auto kNext, auto kTell, typename... Rest>
void Announce(VkCommandBuffer buffer, Rest... rest) {
  Recording& recording = RecordingOf(buffer);
  (recording.*kTell)();
  (recording.next().*kNext)(buffer, rest...);
}

}  // namespace

PFN_vkVoidFunction FindCommandHook(const char* name) {
#define WL_HOOK(function, hook, ...) \
  WL_VULKAN_HOOK(function, hook<&DeviceFunctions::function __VA_OPT__(, ) __VA_ARGS__>)
#define WL_BARRIER(function) WL_HOOK(function, Announce, &Recording::Barrier)
  WL_VULKAN_HOOK(BeginCommandBuffer, BeginCommandBuffer)
  WL_VULKAN_HOOK(EndCommandBuffer, EndCommandBuffer)
  WL_VULKAN_HOOK(CmdExecuteCommands, ExecuteCommands)
  WL_VULKAN_HOOK(CmdBindPipeline, BindPipeline)
  WL_VULKAN_HOOK(CmdBindShadersEXT, BindShaders)
  WL_HOOK(CmdBeginRenderPass, BeginRenderPass)
  WL_HOOK(CmdBeginRenderPass2, BeginRenderPass)
  WL_HOOK(CmdBeginRenderPass2KHR, BeginRenderPass)
  WL_HOOK(CmdBeginRendering, BeginRendering)
  WL_HOOK(CmdBeginRenderingKHR, BeginRendering)
  WL_HOOK(CmdNextSubpass, NextSubpass)
  WL_HOOK(CmdNextSubpass2, NextSubpass)
  WL_HOOK(CmdNextSubpass2KHR, NextSubpass)
  WL_HOOK(CmdEndRenderPass, EndPass)
  WL_HOOK(CmdEndRenderPass2, EndPass)
  WL_HOOK(CmdEndRenderPass2KHR, EndPass)
  WL_HOOK(CmdEndRendering, EndPass)
  WL_HOOK(CmdEndRenderingKHR, EndPass)
  WL_HOOK(CmdEndRendering2EXT, EndPass)
  WL_HOOK(CmdEndRendering2KHR, EndPass)
  WL_HOOK(CmdBeginDebugUtilsLabelEXT, Label, Step::kBeginLabel)
  WL_HOOK(CmdEndDebugUtilsLabelEXT, Label, Step::kEndLabel)
  WL_HOOK(CmdInsertDebugUtilsLabelEXT, Label, Step::kInsertLabel)
  WL_HOOK(CmdDebugMarkerBeginEXT, Label, Step::kBeginLabel)
  WL_HOOK(CmdDebugMarkerEndEXT, Label, Step::kEndLabel)
  WL_HOOK(CmdDebugMarkerInsertEXT, Label, Step::kInsertLabel)
  WL_HOOK(CmdBeginQuery, Announce, &Recording::BeginProgramsQuery)
  WL_HOOK(CmdBeginQueryIndexedEXT, Announce, &Recording::BeginProgramsQuery)
  WL_VULKAN_BARRIER_COMMANDS(WL_BARRIER)
#undef WL_BARRIER
#undef WL_HOOK
  return nullptr;
}

}  // namespace warpline::collector::vulkan
