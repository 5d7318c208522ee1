#include "agent/vulkan/pipeline_recorder.h"

namespace warpline::agent {

bool PipelineRecorder::Dispatch(wire::Type /*type*/, std::string_view /*record*/) { return false; }
const PipelineRecorder::Known* PipelineRecorder::Find(uint32_t /*number*/) const { return nullptr; }

}  // namespace warpline::agent
