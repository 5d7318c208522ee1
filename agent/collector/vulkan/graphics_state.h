// Reads a graphics pipeline's create info. Vulkan ignores many of its pointers under one condition
// or another, and programs leave garbage in those, so none is followed without its condition.
#pragma once

#include "agent/collector/vulkan/device.h"
#include "agent/collector/vulkan/pipeline_facts.h"

namespace warpline::collector::vulkan {

// What decides those conditions. A library passes it on to the pipeline that links it.
struct GraphicsShape {
  VkGraphicsPipelineLibraryFlagsEXT subsets = 0;
  VkShaderStageFlags stages = 0;
  // Rasterisation is off for good.
  bool discards = false;
  // Its fragment output has a depth or stencil format, with dynamic rendering.
  bool renders_depth = false;

  void Include(const GraphicsShape& other) {
    subsets |= other.subsets;
    stages |= other.stages;
    discards |= other.discards;
    renders_depth |= other.renders_depth;
  }
};

// The subsets of state that `info` gives itself.
VkGraphicsPipelineLibraryFlagsEXT OwnSubsetsOf(const VkGraphicsPipelineCreateInfo& info,
                                               bool is_or_has_library);
// Empty where they are ignored.
std::span<const VkPipelineShaderStageCreateInfo> OwnStagesOf(
    const VkGraphicsPipelineCreateInfo& info, VkGraphicsPipelineLibraryFlagsEXT own_subsets);

// Adds all but the stages. `shape` comes as its libraries', and leaves as the whole pipeline's.
void DescribeGraphicsState(const Device& device, const VkGraphicsPipelineCreateInfo& info,
                           VkGraphicsPipelineLibraryFlagsEXT own_subsets, GraphicsShape* shape,
                           PipelineFacts* facts);

}  // namespace warpline::collector::vulkan
