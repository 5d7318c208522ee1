// What the driver made of a pipeline's shaders, by VK_KHR_pipeline_executable_properties.
#pragma once

#include "agent/collector/vulkan/chain.h"
#include "agent/collector/vulkan/device.h"
#include "agent/collector/vulkan/pipeline_facts.h"

namespace warpline::collector::vulkan {

// A create info's flags, or those of a chained structure that replaces them.
uint64_t CreateFlagsOf(const void* next, VkPipelineCreateFlags flags);
// Whether the chain gives the pipeline as the driver's binaries, by VK_KHR_pipeline_binary.
bool HasPipelineBinaries(const void* next);

// Adds the flag that keeps statistics to a copy of a create info, whose members the first two are,
// unless it could make the call fail.
void KeepStatistics(const void** next, VkPipelineCreateFlags* flags, ChainEditor* chains);

// The pipeline was created with that flag.
void DescribeExecutables(const Device& device, VkPipeline pipeline, PipelineFacts* facts);

}  // namespace warpline::collector::vulkan
