#include "agent/collector/vulkan/executables.h"

#include <algorithm>

#include "agent/collector/block_writer.h"

namespace warpline::collector::vulkan {
namespace {

// Two structures that are newer than the oldest headers that the layer is built with.
constexpr auto kCreateFlags2Type = static_cast<VkStructureType>(1000470005);
struct CreateFlags2 {
  VkBaseInStructure base;
  uint64_t flags;
};
constexpr auto kPipelineBinariesType = static_cast<VkStructureType>(1000483002);
struct PipelineBinaries {
  VkBaseInStructure base;
  uint32_t count;
  const void* binaries;
};

// Vulkan's two calls for a list: one counts, and one fills. Empty if either fails.
template <typename Element, typename Ask>
std::span<const Element> AskDriverForList(VkStructureType type, Vector<Element>* list, Ask ask) {
  constexpr uint32_t kMaxElements = 1024;
  uint32_t count = 0;
  if (ask(&count, nullptr) < 0) return {};
  count = std::min(count, kMaxElements);
  while (list->size() < count) {
    if (!list->Push({.sType = type})) return {};
  }
  if (count == 0 || ask(&count, list->data()) < 0) return {};
  return {list->data(), std::min<size_t>(count, list->size())};
}

void DescribeStatistics(const Device& device, const VkPipelineExecutableInfoKHR& executable,
                        PipelineFacts* facts) {
  const auto ask = [&](uint32_t* count, VkPipelineExecutableStatisticKHR* list) {
    return device.next.GetPipelineExecutableStatisticsKHR(device.handle, &executable, count, list);
  };
  Vector<VkPipelineExecutableStatisticKHR> list;
  for (const auto& statistic :
       AskDriverForList(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR, &list, ask)) {
    const std::string_view name = BoundedText(statistic.name, sizeof statistic.name);
    wire::StatisticFact fact = {.format = statistic.format,
                                .name_bytes = static_cast<uint32_t>(name.size())};
    std::memcpy(&fact.bits, &statistic.value, sizeof fact.bits);
    facts->Add(wire::Fact::kStatistic, fact, name,
               BoundedText(statistic.description, sizeof statistic.description));
  }
}

}  // namespace

uint64_t CreateFlagsOf(const void* next, VkPipelineCreateFlags flags) {
  const auto* replacement = FindInChain<CreateFlags2>(next, kCreateFlags2Type);
  return replacement != nullptr ? replacement->flags : flags;
}

bool HasPipelineBinaries(const void* next) {
  const auto* binaries = FindInChain<PipelineBinaries>(next, kPipelineBinariesType);
  return binaries != nullptr && binaries->count != 0;
}

void KeepStatistics(const void** next, VkPipelineCreateFlags* flags, ChainEditor* chains) {
  // With the flag, a driver may pass over its caches, and these two must be served from one.
  constexpr uint64_t kOnlyFromCache = VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
  if ((CreateFlagsOf(*next, *flags) & kOnlyFromCache) != 0 || HasPipelineBinaries(*next)) return;
  if (FindInChain<CreateFlags2>(*next, kCreateFlags2Type) == nullptr) {
    *flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  } else if (auto* replacement = chains->Edit<CreateFlags2>(next, kCreateFlags2Type)) {
    replacement->flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  }
}

void DescribeExecutables(const Device& device, VkPipeline pipeline, PipelineFacts* facts) {
  if (device.next.GetPipelineExecutablePropertiesKHR == nullptr ||
      device.next.GetPipelineExecutableStatisticsKHR == nullptr) {
    return;
  }
  const auto ask = [&](uint32_t* count, VkPipelineExecutablePropertiesKHR* list) {
    const VkPipelineInfoKHR info = {VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr, pipeline};
    return device.next.GetPipelineExecutablePropertiesKHR(device.handle, &info, count, list);
  };
  Vector<VkPipelineExecutablePropertiesKHR> list;
  uint32_t index = 0;
  for (const auto& executable :
       AskDriverForList(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR, &list, ask)) {
    const std::string_view name = BoundedText(executable.name, sizeof executable.name);
    const wire::ExecutableFact fact = {executable.stages, executable.subgroupSize,
                                       static_cast<uint32_t>(name.size())};
    facts->Add(wire::Fact::kExecutable, fact, name,
               BoundedText(executable.description, sizeof executable.description));
    DescribeStatistics(device,
                       {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline, index++},
                       facts);
  }
}

}  // namespace warpline::collector::vulkan
