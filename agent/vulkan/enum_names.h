// Names for the numbers of Vulkan's enums.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace warpline::agent {

struct VulkanEnumerator {
  // Such as "COMPARE_OP_LESS_OR_EQUAL".
  const char* name;
  uint32_t value;
};
// Those of the enums that cmake/vulkan_names.cmake lists.
std::span<const VulkanEnumerator> VulkanEnumerators();

// Both give the number if the headers had no name for it.
// Such as "less or equal", for the prefix "COMPARE_OP_".
std::string VulkanEnumWords(std::string_view prefix, uint32_t value);
// Such as "R8G8B8A8_UNORM".
std::string VulkanFormatName(uint32_t format);

struct ShaderStageNames {
  std::string full;
  // The extension of its GLSL files.
  std::string brief;
};
// `stage` is a VkShaderStageFlagBits.
ShaderStageNames NamesOfShaderStage(uint32_t stage);

}  // namespace warpline::agent
