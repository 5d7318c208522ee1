#include "agent/vulkan/enum_names.h"

#include <algorithm>
#include <array>

#include "common/text.h"

namespace warpline::agent {
namespace {

std::string VulkanNameAfter(std::string_view prefix, uint32_t value) {
  for (const VulkanEnumerator& enumerator : VulkanEnumerators()) {
    if (enumerator.value == value && std::string_view(enumerator.name).starts_with(prefix)) {
      return enumerator.name + prefix.size();
    }
  }
  return std::to_string(value);
}

}  // namespace

std::string VulkanEnumWords(std::string_view prefix, uint32_t value) {
  std::string words = Lowercase(VulkanNameAfter(prefix, value));
  for (const std::string_view suffix : {"_ext", "_khr", "_nv", "_bit"}) {
    if (words.ends_with(suffix)) words.resize(words.size() - suffix.size());
  }
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::string VulkanFormatName(uint32_t format) { return VulkanNameAfter("FORMAT_", format); }

ShaderStageNames NamesOfShaderStage(uint32_t stage) {
  // From the lowest bit up.
  constexpr auto kStages = std::to_array<std::pair<const char*, const char*>>({
      {"vertex", "vert"},
      {"tessellation control", "tesc"},
      {"tessellation evaluation", "tese"},
      {"geometry", "geom"},
      {"fragment", "frag"},
      {"compute", "comp"},
      {"task", "task"},
      {"mesh", "mesh"},
      {"ray generation", "rgen"},
      {"any hit", "rahit"},
      {"closest hit", "rchit"},
      {"miss", "rmiss"},
      {"intersection", "rint"},
      {"callable", "rcall"},
  });
  for (size_t bit = 0; bit < kStages.size(); ++bit) {
    if (stage == 1U << bit) return {kStages[bit].first, kStages[bit].second};
  }
  return {Format("stage {:#x}", stage), "shader"};
}

}  // namespace warpline::agent
