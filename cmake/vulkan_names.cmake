# Defines agent/vulkan/enum_names.h's list from Vulkan's header, whose own names for its numbers
# come only with the whole of vulkan.hpp.
function(vulkan_names_library target)
  find_file(VULKAN_CORE_HEADER vulkan/vulkan_core.h REQUIRED)
  mark_as_advanced(VULKAN_CORE_HEADER)
  set(prefixes BLEND_FACTOR BLEND_OP COMPARE_OP CULL_MODE DYNAMIC_STATE FORMAT FRONT_FACE LOGIC_OP
               PIPELINE_CREATE POLYGON_MODE PRIMITIVE_TOPOLOGY STENCIL_OP VERTEX_INPUT_RATE)
  list(JOIN prefixes "|" prefixes)
  file(STRINGS ${VULKAN_CORE_HEADER} lines REGEX "^ +VK_(${prefixes})_[A-Za-z0-9_]+ = [0-9]")
  list(FILTER lines EXCLUDE REGEX "MAX_ENUM|FORMAT_FEATURE")
  list(TRANSFORM lines REPLACE "^ +VK_([A-Za-z0-9_]+) = ([0-9A-Fx]+).*" "    {\"\\1\", \\2},")
  list(JOIN lines "\n" entries)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/vulkan_names.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "agent/vulkan/enum_names.h"

std::span<const warpline::agent::VulkanEnumerator> warpline::agent::VulkanEnumerators() {
  static constexpr VulkanEnumerator kAll[] = {
@entries@
  };
  return kAll;
}
]])
  add_library(${target} STATIC ${source})
endfunction()
