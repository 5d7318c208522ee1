// Render passes, and the images that they draw into.
#pragma once

#include <cstdint>

#include "tests/workloads/vulkan/gpu.h"

namespace vulkan_cases {

constexpr VkFormat kColorFormat = VK_FORMAT_R8G8B8A8_UNORM;
constexpr VkFormat kDepthFormat = VK_FORMAT_D16_UNORM;

// It clears a colour and a depth attachment, and leaves the colour ready to be copied.
VkRenderPass MakeRenderPass(Gpu& gpu, uint32_t subpasses = 1, uint32_t views = 1);

struct Target {
  VkExtent2D size = {};
  uint32_t views = 1;
  VkImage image = nullptr;
  VkImageView color = nullptr;
  VkImageView depth = nullptr;
  // Both are null for dynamic rendering, which uses no depth.
  VkRenderPass pass = nullptr;
  VkFramebuffer framebuffer = nullptr;
  // Where Commands::Read puts the colours.
  Buffer pixels;
};

Target MakeTarget(Gpu& gpu, VkRenderPass pass, VkExtent2D size = {64, 64}, uint32_t views = 1);

}  // namespace vulkan_cases
