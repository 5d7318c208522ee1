// What the layer must remember of a VkRenderPass.
#pragma once

#include "agent/collector/vulkan/functions.h"
#include "agent/collector/vulkan/names.h"

namespace warpline::collector::vulkan {

struct Device;

// Those of an unknown render pass allow nothing.
struct RenderPassFacts {
  // With several views, a query takes a place for each.
  bool has_one_view = false;
  // A bit for each of the first 64 subpasses.
  uint64_t with_color = 0;
  uint64_t with_depth_stencil = 0;
  Name name;
};

struct Subpass {
  bool has_color = false;
  bool has_depth_stencil = false;
};

Subpass SubpassOf(const Device& device, VkRenderPass render_pass, uint32_t subpass);

void NameRenderPass(Device* device, uint64_t render_pass, const char* name);

}  // namespace warpline::collector::vulkan
