// One pipeline or one shader of a report.
#pragma once

#include <algorithm>
#include <string>

#include "common/status.h"
#include "server/trace/trace.h"
#include "warpline/v1/frames.pb.h"

namespace warpline::server {

// Pipelines that one call created share its time equally.
inline int64_t CreationTimeOf(const Slice& compilation) {
  return static_cast<int64_t>(compilation.duration_ns / std::max<uint64_t>(compilation.value, 1));
}

Result<v1::PipelineDetails> DetailsOfPipeline(const Trace& trace, uint64_t key);
Result<v1::ShaderText> TextOfShader(const Trace& trace, const std::string& hash);

}  // namespace warpline::server
