#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/vulkan/fact_list.h"
#include "agent/vulkan/shader_summary.h"
#include "warpline/v1/graphics.pb.h"

namespace warpline::agent {

struct PipelineStage {
  wire::StageFact fact{};
  std::string_view entry_point;
  std::string_view module_name;
  ShaderSummary::Specializations constants;
};

// In the order in which they run. They point into the description.
std::vector<PipelineStage> StagesOfPipeline(const FactList& facts);

// Such as "sky", "vs_main + fs_main" or "comp 1a2b3c [0=64]". It depends on nothing that can differ
// between runs, such as whether the code reached the agent. Empty without stages.
std::string DefaultPipelineName(const std::vector<PipelineStage>& stages);

std::string ShaderHashText(uint64_t hash);
v1::Shader DescribeShader(const PipelineStage& stage, const ShaderSummary& code);
void DescribeExecutables(const FactList& facts, v1::Pipeline* pipeline);

}  // namespace warpline::agent
