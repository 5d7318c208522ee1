#include "server/analysis/pipelines/details.h"

#include <set>

#include "common/text.h"
#include "server/analysis/pipelines/disassembly.h"

namespace warpline::server {
namespace {

// As much as a run records. With the text, it fits the 4 MiB that a gRPC client takes.
constexpr size_t kMaxSpirvReplyBytes = size_t{2} << 20;

const Slice* CompilationOfPipeline(const Trace& trace, uint64_t key) {
  for (const Track& track : trace.tracks) {
    if (track.description.kind() != v1::TRACK_KIND_COMPILATION) continue;
    for (const Slice& slice : track.slices) {
      if (trace.LabelOf(slice).graphics().pipeline() == key) return &slice;
    }
  }
  return nullptr;
}

}  // namespace

Result<v1::PipelineDetails> DetailsOfPipeline(const Trace& trace, uint64_t key) {
  const auto found = trace.pipelines.find(key);
  if (found == trace.pipelines.end()) {
    return Error(Code::kNotFound, "the report has no pipeline with the key {}", key);
  }
  v1::PipelineDetails details;
  *details.mutable_pipeline() = found->second;
  if (const Slice* compilation = CompilationOfPipeline(trace, key)) {
    details.set_created_ns(compilation->start_ns - trace.origin.start_ns());
    details.set_creation_ns(CreationTimeOf(*compilation));
  }
  std::set<std::string_view> listed;
  for (const v1::Shader& shader : found->second.shaders()) {
    if (trace.shader_codes.contains(shader.hash()) && listed.insert(shader.hash()).second) {
      details.add_hashes_with_code(shader.hash());
    }
  }
  return details;
}

Result<v1::ShaderText> TextOfShader(const Trace& trace, const std::string& hash) {
  const auto found = trace.shader_codes.find(hash);
  if (found == trace.shader_codes.end()) {
    return Status(Code::kNotFound, "the report has no shader's code with that hash");
  }
  v1::ShaderText text = DisassembleSpirv(found->second);
  if (found->second.size() <= kMaxSpirvReplyBytes) {
    text.set_spirv(found->second);
  } else {
    text.set_note(text.note() + " The SPIR-V itself is too large to be sent.");
  }
  return text;
}

}  // namespace warpline::server
