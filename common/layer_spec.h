// What the command line, the server and the agent all demand of a run's Vulkan and OpenCL options.
#pragma once

#include <cstddef>
#include <string_view>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline {

constexpr size_t kMaxFrameLabelBytes = 127;
// Leads a RunSpec.frame that names a label.
constexpr std::string_view kFrameLabelPrefix = "label:";

// Whether RunSpec.trace has vulkan or opencl.
bool NamesLayers(const v1::RunSpec& spec);

// Why this kind of run cannot have the layers, as a clause; null if it can.
const char* WhyNoLayers(const v1::RunSpec& spec);

// Fails with kInvalidArgument, also if the run cannot have the layers and traces nothing else.
Status ValidateLayerOptions(const v1::RunSpec& spec);

}  // namespace warpline
