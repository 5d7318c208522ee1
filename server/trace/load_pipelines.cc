#include "server/trace/load_pipelines.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace warpline::server {
namespace {

constexpr size_t kMaxLoadedPipelineBytes = size_t{1} << 20;

void DropStatisticsThatAreNoNumbers(v1::Pipeline* pipeline, Trace* trace) {
  for (v1::Executable& executable : *pipeline->mutable_executables()) {
    auto& all = *executable.mutable_statistics();
    const auto end = std::remove_if(all.begin(), all.end(), [](const v1::ShaderStatistic& one) {
      return !std::isfinite(one.value());
    });
    if (end == all.end()) continue;
    trace->losses["shader statistics that are not finite numbers"] += all.end() - end;
    all.erase(end, all.end());
  }
}

// NVIDIA's driver sets bit 36 of this size, which would read as 64 GiB for each thread.
void MendLocalMemorySizes(v1::Pipeline* pipeline) {
  for (v1::Executable& executable : *pipeline->mutable_executables()) {
    for (v1::ShaderStatistic& one : *executable.mutable_statistics()) {
      if (one.name() == "Local Memory Size") one.set_value(std::fmod(one.value(), 0x1p32));
    }
  }
}

}  // namespace

void AddPipelines(const v1::Metadata& metadata, Trace* trace) {
  for (const v1::Pipeline& pipeline : metadata.pipelines()) {
    if (pipeline.key() == 0 || pipeline.ByteSizeLong() > kMaxLoadedPipelineBytes) {
      ++trace->losses["pipelines without a key, or of more than 1 MiB"];
      continue;
    }
    v1::Pipeline& kept = trace->pipelines[pipeline.key()] = pipeline;
    DropStatisticsThatAreNoNumbers(&kept, trace);
    MendLocalMemorySizes(&kept);
  }
  for (const v1::ShaderCode& code : metadata.shader_codes()) {
    trace->shader_codes.try_emplace(code.hash(), code.spirv());
  }
}

void NameCompilations(Trace* trace) {
  std::map<uint64_t, uint32_t> added_names;
  for (v1::Label& label : trace->labels) {
    if (label.kind() != v1::SLICE_KIND_COMPILATION) continue;
    const auto found = trace->pipelines.find(label.graphics().pipeline());
    if (found == trace->pipelines.end()) continue;
    const std::string& name = found->second.name();
    if (name.empty() || name == trace->NameOf(label)) continue;
    const auto [known, is_new] = added_names.try_emplace(found->first, trace->strings.size());
    if (is_new) trace->strings.push_back(name);
    label.set_name(known->second);
  }
}

}  // namespace warpline::server
