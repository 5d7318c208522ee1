#include "agent/collector/vulkan/pipelines.h"

namespace warpline::collector::vulkan {

struct Pipelines {};

PFN_vkVoidFunction FindPipelineHook(const char* /*name*/) { return nullptr; }
Pipelines* NewPipelines() { return New<Pipelines>(); }
void DeletePipelines(Pipelines* pipelines) { Delete(pipelines); }
uint32_t NumberOfPipeline(const Device& /*device*/, VkPipeline /*pipeline*/) { return 0; }
void NamePipeline(const Device& /*device*/, uint64_t /*pipeline*/, const char* /*name*/) {}
void NameShaderModule(const Device& /*device*/, uint64_t /*module*/, const char* /*name*/) {}

}  // namespace warpline::collector::vulkan
