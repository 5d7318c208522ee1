// Tells the agent of each pipeline: its state, its shaders and what the driver made of them.
#pragma once

#include "agent/collector/vulkan/device.h"

namespace warpline::collector::vulkan {

PFN_vkVoidFunction FindPipelineHook(const char* name);

// These two come before the device's first hook and after its last. Null if memory is short.
Pipelines* NewPipelines();
void DeletePipelines(Pipelines* pipelines);

// The number by which the records name it: from 1, and unique in the process. 0 if it is unknown.
uint32_t NumberOfPipeline(const Device& device, VkPipeline pipeline);

// The program has named a pipeline or a shader module. `name` may be null.
void NamePipeline(const Device& device, uint64_t pipeline, const char* name);
void NameShaderModule(const Device& device, uint64_t module, const char* name);

}  // namespace warpline::collector::vulkan
