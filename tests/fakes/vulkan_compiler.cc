// A Vulkan layer that stands in for what lavapipe's compiler lacks: statistics, ray tracing with
// deferred operations, and a cache that can miss. Its pipelines never reach the driver.

#include <cstdlib>
#include <functional>
#include <utility>

#include "tests/fakes/vulkan_layer.h"

namespace fake_layer {
namespace {

constexpr auto kFakeFlags2Type = static_cast<VkStructureType>(1000470005);
struct FakeFlags2 {
  VkBaseInStructure base;
  uint64_t flags;
};

struct FakePipeline {
  uint64_t flags;
};

// The work of the one deferred operation; empty once it has been done.
std::function<void()> deferred_work;

auto* ExecutablesFeatureIn(const void* next) {
  return FindInChain<VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR>(
      next, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR);
}

VkResult CreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
  // The driver would refuse it.
  auto* feature = ExecutablesFeatureIn(info->pNext);
  if (feature == nullptr || std::exchange(feature->pipelineExecutableInfo, VK_FALSE) == VK_FALSE) {
    std::abort();
  }
  return CreateDeviceBelow(gpu, info, allocator, device);
}

VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice gpu, const char* layer,
                                            uint32_t* count, VkExtensionProperties* list) {
  if (list != nullptr) --*count;
  const VkResult result = FAKE_BELOW(EnumerateDeviceExtensionProperties)(gpu, layer, count, list);
  if (list != nullptr) list[*count] = {VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME, 1};
  ++*count;
  return result;
}

void GetPhysicalDeviceFeatures2(VkPhysicalDevice gpu, VkPhysicalDeviceFeatures2* features) {
  FAKE_BELOW(GetPhysicalDeviceFeatures2)(gpu, features);
  if (auto* feature = ExecutablesFeatureIn(features->pNext)) {
    feature->pipelineExecutableInfo = VK_TRUE;
  }
}

// Its cache has only the pipelines that allow derivatives, and it is not used for statistics.
template <typename Info>
VkResult CreatePipelines(VkDevice /*device*/, VkPipelineCache /*cache*/, uint32_t count,
                         const Info* infos, const VkAllocationCallbacks* /*allocator*/,
                         VkPipeline* pipelines) {
  VkResult result = VK_SUCCESS;
  for (uint32_t i = 0; i < count; ++i) {
    const auto* flags2 = FindInChain<const FakeFlags2>(infos[i].pNext, kFakeFlags2Type);
    const uint64_t flags = flags2 != nullptr ? flags2->flags : infos[i].flags;
    const bool is_cached = (flags & VK_PIPELINE_CREATE_ALLOW_DERIVATIVES_BIT) != 0 &&
                           (flags & VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR) == 0;
    if ((flags & VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT) != 0 && !is_cached) {
      pipelines[i] = VK_NULL_HANDLE;
      result = VK_PIPELINE_COMPILE_REQUIRED;
    } else {
      pipelines[i] = reinterpret_cast<VkPipeline>(new FakePipeline{flags});
    }
  }
  return result;
}

VkResult CreateRayTracingPipelinesKHR(VkDevice device, VkDeferredOperationKHR operation,
                                      VkPipelineCache cache, uint32_t count,
                                      const VkRayTracingPipelineCreateInfoKHR* infos,
                                      const VkAllocationCallbacks* allocator,
                                      VkPipeline* pipelines) {
  const auto create = [=] {
    return CreatePipelines(device, cache, count, infos, allocator, pipelines);
  };
  if (operation == VK_NULL_HANDLE) return create();
  deferred_work = create;
  return VK_OPERATION_DEFERRED_KHR;
}

VkResult DeferredOperationJoinKHR(VkDevice /*device*/, VkDeferredOperationKHR /*operation*/) {
  if (!deferred_work) return VK_SUCCESS;
  std::exchange(deferred_work, {})();
  return VK_THREAD_DONE_KHR;
}

VkResult GetDeferredOperationResultKHR(VkDevice /*device*/, VkDeferredOperationKHR /*operation*/) {
  return deferred_work ? VK_NOT_READY : VK_SUCCESS;
}

void DestroyPipeline(VkDevice /*device*/, VkPipeline pipeline,
                     const VkAllocationCallbacks* /*allocator*/) {
  delete reinterpret_cast<FakePipeline*>(pipeline);
}

VkResult SetDebugUtilsObjectNameEXT(VkDevice /*device*/,
                                    const VkDebugUtilsObjectNameInfoEXT* /*info*/) {
  return VK_SUCCESS;
}

VkResult GetPipelineExecutablePropertiesKHR(VkDevice /*device*/, const VkPipelineInfoKHR* /*info*/,
                                            uint32_t* count,
                                            VkPipelineExecutablePropertiesKHR* list) {
  if (list != nullptr) {
    if (*count != 2 || list[1].sType != VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR) {
      std::abort();
    }
    list[0] = {list[0].sType,
               nullptr,
               VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_GEOMETRY_BIT,
               "VS",
               "Before rasterisation",
               32};
    list[1] = {list[1].sType, nullptr, VK_SHADER_STAGE_FRAGMENT_BIT, "FS", "After it", 64};
  }
  *count = 2;
  return VK_SUCCESS;
}

VkResult GetPipelineExecutableStatisticsKHR(VkDevice /*device*/,
                                            const VkPipelineExecutableInfoKHR* info,
                                            uint32_t* count,
                                            VkPipelineExecutableStatisticKHR* list) {
  const uint64_t flags = reinterpret_cast<FakePipeline*>(info->pipeline)->flags;
  if ((flags & VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR) == 0) std::abort();
  *count = info->executableIndex == 0 ? 1 : 3;
  if (list == nullptr) return VK_SUCCESS;
  const VkStructureType type = list[0].sType;
  if (info->executableIndex == 0) {
    list[0] = {type,
               nullptr,
               "Registers",
               "Of a thread",
               VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR,
               {.u64 = 24}};
    return VK_SUCCESS;
  }
  // A truth leaves the rest of its union as it was.
  list[0] = {type,
             nullptr,
             "Spills",
             "",
             VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR,
             {.u64 = uint64_t{7} << 32}};
  list[1] = {type,       nullptr, "Slack", "", VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR,
             {.i64 = -3}};
  list[2] = {
      type,         nullptr, "Occupancy", "", VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR,
      {.f64 = 0.75}};
  return VK_SUCCESS;
}

}  // namespace

PFN_vkVoidFunction FindHook(const char* name) {
  FAKE_HOOK(CreateGraphicsPipelines, CreatePipelines)
  FAKE_HOOK(CreateComputePipelines, CreatePipelines)
  FAKE_HOOK(CreateRayTracingPipelinesKHR, CreateRayTracingPipelinesKHR)
  FAKE_HOOK(DeferredOperationJoinKHR, DeferredOperationJoinKHR)
  FAKE_HOOK(GetDeferredOperationResultKHR, GetDeferredOperationResultKHR)
  FAKE_HOOK(DestroyPipeline, DestroyPipeline)
  FAKE_HOOK(SetDebugUtilsObjectNameEXT, SetDebugUtilsObjectNameEXT)
  FAKE_HOOK(GetPipelineExecutablePropertiesKHR, GetPipelineExecutablePropertiesKHR)
  FAKE_HOOK(GetPipelineExecutableStatisticsKHR, GetPipelineExecutableStatisticsKHR)
  FAKE_HOOK(CreateDevice, CreateDevice)
  FAKE_HOOK(EnumerateDeviceExtensionProperties, EnumerateDeviceExtensionProperties)
  FAKE_HOOK(GetPhysicalDeviceFeatures2, GetPhysicalDeviceFeatures2)
  FAKE_HOOK(GetPhysicalDeviceFeatures2KHR, GetPhysicalDeviceFeatures2)
  return nullptr;
}

}  // namespace fake_layer
