#pragma once

#include "agent/vulkan/fact_list.h"
#include "warpline/v1/graphics.pb.h"

namespace warpline::agent {

// Sets the pipeline's `state`. A setting that has no effect is left out, and one that is given
// while commands are recorded reads "dynamic".
void DescribePipelineState(const wire::Pipeline& record, const FactList& facts, bool is_whole,
                           v1::Pipeline* pipeline);

}  // namespace warpline::agent
