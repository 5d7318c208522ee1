// Hooks for the commands that give the GPU work: draws, dispatches, rays and transfers.

#include <tuple>

#include "agent/collector/vulkan/command_buffers.h"
#include "agent/collector/vulkan/hooks.h"

namespace warpline::collector::vulkan {
namespace {

using wire::WorkKind;

template <auto kNext, bool kMesh, typename... Rest>
void Draw(VkCommandBuffer buffer, Rest... rest) {
  Recording& recording = RecordingOf(buffer);
  recording.Draw(kMesh);
  (recording.next().*kNext)(buffer, rest...);
}

// Times the command that is recorded during its life.
class TimedWork {
 public:
  TimedWork(VkCommandBuffer buffer, WorkKind kind, std::string_view command, bool counted = false)
      : recording_(RecordingOf(buffer)),
        step_(recording_.BeginWork(kind, counted)),
        command_(command) {
    command_.remove_prefix(std::strlen("Cmd"));
  }
  TimedWork(const TimedWork&) = delete;
  ~TimedWork() { recording_.AfterWork(step_, command_); }

  // Each of these describes the work, and returns the functions with which to record it.
  const DeviceFunctions& Of(uint64_t amount) {
    step_.amount = amount;
    return recording_.next();
  }
  const DeviceFunctions& With(VkPipelineBindPoint point, std::array<uint32_t, 3> size = {}) {
    step_.pipeline = recording_.PipelineAt(point);
    step_.size = size;
    return recording_.next();
  }

 private:
  Recording& recording_;
  Step step_;
  std::string_view command_;
};

// Only the GPU knows what they are, so in a pass they are taken for one mesh draw.
template <auto kNext, typename... Rest>
void ExecuteGenerated(VkCommandBuffer buffer, Rest... rest) {
  if (RecordingOf(buffer).is_in_pass()) return Draw<kNext, true>(buffer, rest...);
  TimedWork work(buffer, WorkKind::kOtherShading, "CmdGeneratedCommands");
  (work.Of(0).*kNext)(buffer, rest...);
}

// The last three arguments of each command that gives its size.
template <typename... Arguments>
std::array<uint32_t, 3> SizeIn(Arguments... arguments) {
  const std::tuple all(arguments...);
  constexpr size_t kCount = sizeof...(Arguments);
  return {std::get<kCount - 3>(all), std::get<kCount - 2>(all), std::get<kCount - 1>(all)};
}

template <typename Region>
uint64_t BytesIn(uint32_t count, const Region* regions) {
  uint64_t bytes = 0;
  for (const Region& region : std::span(regions, count)) bytes += region.size;
  return bytes;
}

// These take the arguments of vkCmdCopyBuffer, its second form, vkCmdUpdateBuffer and
// vkCmdFillBuffer.
uint64_t BytesOf(VkBuffer /*from*/, VkBuffer /*to*/, uint32_t count, const VkBufferCopy* regions) {
  return BytesIn(count, regions);
}
uint64_t BytesOf(const VkCopyBufferInfo2* info) {
  return BytesIn(info->regionCount, info->pRegions);
}
template <typename Data>
uint64_t BytesOf(VkBuffer /*to*/, VkDeviceSize /*offset*/, VkDeviceSize size, Data /*data*/) {
  return size != VK_WHOLE_SIZE ? size : 0;
}

}  // namespace

// `described` is a call of a TimedWork's, which may use the command's arguments, `rest`.
#define WL_WORK(function, kind, counted, described)                                            \
  WL_VULKAN_HOOK(function, [](VkCommandBuffer buffer, auto... rest) {                          \
    TimedWork(buffer, WorkKind::kind, #function, counted).described.function(buffer, rest...); \
  })
#define WL_DRAW(function) WL_VULKAN_HOOK(function, Draw<&DeviceFunctions::function, false>)
#define WL_MESH(function) WL_VULKAN_HOOK(function, Draw<&DeviceFunctions::function, true>)
#define WL_GENERATED(function) \
  WL_VULKAN_HOOK(function, ExecuteGenerated<&DeviceFunctions::function>)
#define WL_BUILD(function) WL_WORK(function, kOtherShading, false, Of(0))
#define WL_COPY(function) WL_WORK(function, kCopy, false, Of(0))
#define WL_CLEAR(function) WL_WORK(function, kFill, false, Of(0))

PFN_vkVoidFunction FindWorkHook(const char* name) {
  constexpr VkPipelineBindPoint kCompute = VK_PIPELINE_BIND_POINT_COMPUTE;
  constexpr VkPipelineBindPoint kRays = VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR;
  WL_VULKAN_DRAW_COMMANDS(WL_DRAW)
  WL_VULKAN_MESH_COMMANDS(WL_MESH)
  WL_WORK(CmdDispatch, kDispatch, false, With(kCompute, SizeIn(rest...)))
  WL_WORK(CmdDispatchBase, kDispatch, false, With(kCompute, SizeIn(rest...)))
  WL_WORK(CmdDispatchBaseKHR, kDispatch, false, With(kCompute, SizeIn(rest...)))
  WL_WORK(CmdDispatchIndirect, kDispatch, true, With(kCompute))
  WL_WORK(CmdTraceRaysKHR, kOtherShading, false, With(kRays, SizeIn(rest...)))
  WL_WORK(CmdTraceRaysIndirectKHR, kOtherShading, false, With(kRays))
  WL_WORK(CmdTraceRaysIndirect2KHR, kOtherShading, false, With(kRays))
  WL_GENERATED(CmdExecuteGeneratedCommandsEXT)
  WL_GENERATED(CmdExecuteGeneratedCommandsNV)
  WL_VULKAN_BUILD_COMMANDS(WL_BUILD)
  WL_WORK(CmdCopyBuffer, kCopy, false, Of(BytesOf(rest...)))
  WL_WORK(CmdCopyBuffer2, kCopy, false, Of(BytesOf(rest...)))
  WL_WORK(CmdCopyBuffer2KHR, kCopy, false, Of(BytesOf(rest...)))
  WL_WORK(CmdUpdateBuffer, kCopy, false, Of(BytesOf(rest...)))
  WL_WORK(CmdFillBuffer, kFill, false, Of(BytesOf(rest...)))
  WL_VULKAN_COPY_COMMANDS(WL_COPY)
  WL_VULKAN_CLEAR_COMMANDS(WL_CLEAR)
  return nullptr;
}

#undef WL_CLEAR
#undef WL_COPY
#undef WL_BUILD
#undef WL_GENERATED
#undef WL_MESH
#undef WL_DRAW
#undef WL_WORK

}  // namespace warpline::collector::vulkan
