#include "server/analysis/call_role.h"

#include <algorithm>
#include <array>
#include <span>

namespace warpline::server {
namespace {

// A call has the role of the first row of its API's table with a part that its name holds.
struct CallMeaning {
  CallRole role;
  std::array<std::string_view, 6> parts;
};

// HIP's calls are named after these.
constexpr auto kCudaMeanings = std::to_array<CallMeaning>({
    {CallRole::kGraphLaunch, {"GraphLaunch"}},
    // These build or change a graph, whatever kind of node they name.
    {CallRole::kOther, {"Graph"}},
    {CallRole::kLaunch, {"Launch", "Memset"}},
    // RCCL's calls, which rocprofv3 traces around the launches that they make.
    {CallRole::kLaunch,
     {"ncclAll", "ncclReduce", "ncclBroadcast", "ncclSend", "ncclRecv", "ncclGroupEnd"}},
    {CallRole::kBlockingCopy, {"Memcpy", "MemPrefetch"}},
    {CallRole::kPartialSync, {"StreamSynchronize", "EventSynchronize"}},
    {CallRole::kDeviceSync, {"Synchronize"}},
    {CallRole::kRelease, {"Free", "HostUnregister", "MemRelease", "MemUnmap"}},
    {CallRole::kAllocate, {"Malloc", "Alloc", "HostRegister", "MemCreate", "MemMap"}},
});

constexpr auto kHsaMeanings = std::to_array<CallMeaning>({
    // No call launches a kernel, so rocprof makes one up.
    {CallRole::kLaunch, {"hsa_dispatch", "memory_fill"}},
    {CallRole::kAsyncCopy, {"memory_async_copy", "svm_prefetch"}},
    {CallRole::kSyncedCopy, {"hsa_memory_copy"}},
    {CallRole::kPartialSync, {"signal_wait", "signal_group_wait"}},
    {CallRole::kRelease, {"memory_free", "pool_free", "memory_unlock"}},
    {CallRole::kAllocate, {"memory_allocate", "pool_allocate", "memory_lock"}},
});

constexpr auto kLevelZeroMeanings = std::to_array<CallMeaning>({
    {CallRole::kGraphLaunch, {"ExecuteCommandLists", "AppendCommandLists", "AppendGraph"}},
    {CallRole::kLaunch, {"AppendLaunch", "AppendMemoryFill"}},
    {CallRole::kAsyncCopy, {"AppendMemoryCopy", "AppendImageCopy", "AppendMemoryPrefetch"}},
    {CallRole::kPartialSync, {"HostSynchronize", "QueueSynchronize"}},
    {CallRole::kDeviceSync, {"Synchronize"}},
    {CallRole::kRelease, {"MemFree", "PhysicalMemDestroy", "VirtualMemUnmap"}},
    {CallRole::kAllocate, {"MemAlloc", "PhysicalMemCreate", "VirtualMemMap"}},
});

constexpr auto kSyclMeanings = std::to_array<CallMeaning>({
    {CallRole::kGraphLaunch, {"EnqueueCommandBuffer", "CommandBufferEnqueue", "EnqueueGraph"}},
    // The first builds a graph, and the second makes a queue wait and not the host.
    {CallRole::kOther, {"CommandBuffer", "EnqueueEventsWait", "AllocInfo"}},
    {CallRole::kLaunch, {"KernelLaunch", "Fill", "Memset"}},
    {CallRole::kAsyncCopy, {"Memcpy", "Prefetch", "BufferRead", "BufferWrite", "BufferCopy"}},
    {CallRole::kPartialSync, {"QueueFinish", "EventWait", "EventsWait"}},
    {CallRole::kAllocate, {"EnqueueUSMFree", "Alloc", "MemBufferCreate"}},
    {CallRole::kRelease, {"USMFree", "MemRelease"}},
});

constexpr auto kOpenClMeanings = std::to_array<CallMeaning>({
    {CallRole::kGraphLaunch, {"EnqueueCommandBuffer"}},
    // These build a graph, or ask a question.
    {CallRole::kOther, {"clCommand", "AllocInfo"}},
    {CallRole::kLaunch, {"EnqueueNDRange", "EnqueueTask", "Fill", "Memset"}},
    // An argument says whether these block. The copy's times tell.
    {CallRole::kBlockingCopy, {"EnqueueRead", "EnqueueWrite", "EnqueueMap", "SVMMap", "Memcpy"}},
    {CallRole::kAsyncCopy, {"EnqueueCopy", "EnqueueUnmap", "SVMUnmap", "Migrate"}},
    {CallRole::kPartialSync, {"clFinish", "clWaitForEvents"}},
    {CallRole::kAllocate, {"EnqueueSVMFree", "Alloc", "CreateBuffer", "CreateImage"}},
    {CallRole::kRelease, {"Free", "ReleaseMemObject"}},
});

constexpr auto kVulkanMeanings = std::to_array<CallMeaning>({
    {CallRole::kLaunch, {"QueueSubmit"}},
    {CallRole::kPresent, {"QueuePresent", "AcquireNextImage", "WaitForPresent"}},
    {CallRole::kDeviceSync, {"DeviceWaitIdle"}},
    {CallRole::kPartialSync,
     {"QueueWaitIdle", "WaitForFences", "WaitSemaphores", "GetQueryPoolResults"}},
    {CallRole::kAllocate, {"AllocateMemory"}},
    {CallRole::kRelease, {"FreeMemory"}},
});

std::span<const CallMeaning> MeaningsOf(GpuApi api) {
  switch (api) {
    case GpuApi::kVulkan:
      return kVulkanMeanings;
    case GpuApi::kHsa:
      return kHsaMeanings;
    case GpuApi::kLevelZero:
      return kLevelZeroMeanings;
    case GpuApi::kSycl:
      return kSyclMeanings;
    case GpuApi::kOpenCl:
      return kOpenClMeanings;
    default:
      return kCudaMeanings;
  }
}

CallRole ListedRole(GpuApi api, std::string_view name) {
  const auto is_held = [&](auto part) { return !part.empty() && name.find(part) != name.npos; };
  for (const CallMeaning& meaning : MeaningsOf(api)) {
    if (std::ranges::any_of(meaning.parts, is_held)) return meaning.role;
  }
  return CallRole::kOther;
}

}  // namespace

std::optional<GpuApi> ApiOfCall(std::string_view name) {
  static constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, GpuApi>>({
      {"cuda", GpuApi::kCuda},
      {"cu", GpuApi::kCuda},
      {"hip", GpuApi::kHip},
      {"__hip", GpuApi::kHip},
      {"ze", GpuApi::kLevelZero},
      {"zex", GpuApi::kLevelZero},
      {"ur", GpuApi::kSycl},
      {"pi", GpuApi::kSycl},
      {"piext", GpuApi::kSycl},
      {"cl", GpuApi::kOpenCl},
      {"vk", GpuApi::kVulkan},
  });
  if (name.starts_with("hsa_")) return GpuApi::kHsa;
  const size_t capital = name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  for (const auto& [prefix, api] : kPrefixes) {
    if (capital == prefix.size() && name.starts_with(prefix)) return api;
  }
  return std::nullopt;
}

CallRole RoleOfCall(std::string_view name) {
  const GpuApi api = ApiOfCall(name).value_or(GpuApi::kCuda);
  const CallRole role = ListedRole(api, name);
  const bool in_stream = name.find("Async") != name.npos;
  if (role == CallRole::kRelease && in_stream) return CallRole::kAllocate;
  if (role != CallRole::kBlockingCopy) return role;
  if (in_stream) return CallRole::kAsyncCopy;
  // CUDA's driver takes a small upload into a buffer of its own and returns. HIP's waits.
  return api == GpuApi::kHip ? CallRole::kSyncedCopy : role;
}

}  // namespace warpline::server
