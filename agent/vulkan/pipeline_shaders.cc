#include "agent/vulkan/pipeline_shaders.h"

#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <bit>

#include "agent/collector/hash.h"
#include "agent/vulkan/enum_names.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

std::string BriefShaderHash(uint64_t hash) { return ShaderHashText(hash).substr(0, 6); }

// A few small numbers are shown, and anything more as a hash.
std::string SpecializationInBrief(const ShaderSummary::Specializations& constants) {
  constexpr size_t kMaxShown = 3;
  constexpr uint64_t kMaxShownValue = 99'999;
  bool is_brief = constants.size() <= kMaxShown;
  std::vector<std::string> pairs;
  for (const auto& [id, value] : constants) {
    pairs.push_back(Format("{}={}", id, value.bits));
    is_brief = is_brief && value.bits <= kMaxShownValue;
  }
  const std::string all = Join(pairs, " ");
  return is_brief ? all : BriefShaderHash(collector::HashText(all));
}

std::string DefaultStageName(const PipelineStage& stage) {
  std::vector<std::string_view> given;
  if (!stage.module_name.empty()) given.push_back(stage.module_name);
  if (!stage.entry_point.empty() && stage.entry_point != "main") given.push_back(stage.entry_point);
  std::string name = ToUtf8(Join(given, ":"));
  if (name.empty()) {
    name = NamesOfShaderStage(stage.fact.stage).brief;
    if (stage.fact.hash != 0) name += " " + BriefShaderHash(stage.fact.hash);
  }
  if (!stage.constants.empty()) name += " [" + SpecializationInBrief(stage.constants) + "]";
  return name;
}

// Task and mesh shaders have later bits than the fragment shader that follows them.
uint32_t PlaceOfShaderStage(const PipelineStage& stage) {
  return stage.fact.stage == VK_SHADER_STAGE_FRAGMENT_BIT ? UINT32_MAX : stage.fact.stage;
}

double ValueOfShaderStatistic(const wire::StatisticFact& statistic) {
  switch (statistic.format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
      return static_cast<uint32_t>(statistic.bits) != 0 ? 1 : 0;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR:
      return static_cast<double>(static_cast<int64_t>(statistic.bits));
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR:
      return std::bit_cast<double>(statistic.bits);
    default:
      return static_cast<double>(statistic.bits);
  }
}

template <typename Message>
void SetDriversWords(std::string_view text, size_t name_bytes, Message* message) {
  name_bytes = std::min(name_bytes, text.size());
  message->set_name(ToUtf8(text.substr(0, name_bytes)));
  message->set_description(ToUtf8(text.substr(name_bytes)));
}

}  // namespace

std::vector<PipelineStage> StagesOfPipeline(const FactList& facts) {
  std::vector<PipelineStage> stages;
  for (const FactList::Entry& entry : facts.entries()) {
    if (entry.kind == wire::Fact::kStage) {
      Parse<wire::StageFact>(entry.bytes, [&](const auto& fact, std::string_view entry_point) {
        stages.push_back({fact, entry_point.substr(0, wire::kMaxPipelineNameBytes)});
      });
    } else if (entry.kind == wire::Fact::kModuleName && !stages.empty()) {
      stages.back().module_name = entry.bytes.substr(0, wire::kMaxPipelineNameBytes);
    } else if (entry.kind == wire::Fact::kConstant && !stages.empty()) {
      Parse<wire::ConstantFact>(entry.bytes, [&](const auto& fact, std::string_view) {
        stages.back().constants[fact.id] = {fact.bits, fact.bytes};
      });
    }
  }
  std::ranges::stable_sort(stages, {}, PlaceOfShaderStage);
  return stages;
}

std::string DefaultPipelineName(const std::vector<PipelineStage>& stages) {
  constexpr size_t kMaxNamedStages = 3;
  std::vector<std::string> names;
  for (const PipelineStage& stage : stages) {
    std::string name = DefaultStageName(stage);
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  if (names.size() <= kMaxNamedStages) return Join(names, " + ");
  return Format("{} + {} more {}", names[0], names.size() - 1,
                BriefShaderHash(collector::HashText(Join(names, " + "))));
}

std::string ShaderHashText(uint64_t hash) { return Format("{:016x}", hash); }

v1::Shader DescribeShader(const PipelineStage& stage, const ShaderSummary& code) {
  v1::Shader shader;
  shader.set_stage(NamesOfShaderStage(stage.fact.stage).full);
  shader.set_entry_point(ToUtf8(stage.entry_point));
  shader.set_name(stage.module_name.empty() ? code.source() : ToUtf8(stage.module_name));
  if (stage.fact.code_bytes != 0) shader.set_hash(ShaderHashText(stage.fact.hash));
  shader.set_code_bytes(stage.fact.code_bytes);
  if (const auto size = code.WorkgroupSize(stage.fact.stage, stage.entry_point, stage.constants)) {
    shader.mutable_workgroup_size()->Add(size->begin(), size->end());
  }
  for (const auto& [id, value] : stage.constants) {
    *shader.add_constants() = code.DescribeConstant(id, value);
  }
  return shader;
}

void DescribeExecutables(const FactList& facts, v1::Pipeline* pipeline) {
  v1::Executable* executable = nullptr;
  for (const FactList::Entry& entry : facts.entries()) {
    if (entry.kind == wire::Fact::kExecutable) {
      Parse<wire::ExecutableFact>(entry.bytes, [&](const auto& fact, std::string_view text) {
        executable = pipeline->add_executables();
        SetDriversWords(text, fact.name_bytes, executable);
        executable->set_subgroup_size(fact.subgroup_size);
        for (uint32_t bit = 1; bit != 0; bit <<= 1) {
          if ((fact.stages & bit) != 0) executable->add_stages(NamesOfShaderStage(bit).full);
        }
      });
    } else if (entry.kind == wire::Fact::kStatistic && executable != nullptr) {
      Parse<wire::StatisticFact>(entry.bytes, [&](const auto& fact, std::string_view text) {
        v1::ShaderStatistic* statistic = executable->add_statistics();
        SetDriversWords(text, fact.name_bytes, statistic);
        statistic->set_value(ValueOfShaderStatistic(fact));
      });
    }
  }
}

}  // namespace warpline::agent
