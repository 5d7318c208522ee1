#include "tests/workloads/vulkan/targets.h"

#include <vector>

namespace vulkan_cases {
namespace {

VkImage MakeImage(Gpu& gpu, const Target& target, VkFormat format, VkImageUsageFlags usage) {
  VkImage image = gpu.Make(vkCreateImage, vkDestroyImage,
                           {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                            .imageType = VK_IMAGE_TYPE_2D,
                            .format = format,
                            .extent = {target.size.width, target.size.height, 1},
                            .mipLevels = 1,
                            .arrayLayers = target.views,
                            .samples = VK_SAMPLE_COUNT_1_BIT,
                            .usage = usage});
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(gpu.device, image, &needs);
  Check(vkBindImageMemory(gpu.device, image,
                          gpu.Allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0));
  return image;
}

VkImageView MakeView(Gpu& gpu, VkImage image, VkFormat format, VkImageAspectFlags aspect) {
  return gpu.Make(vkCreateImageView, vkDestroyImageView,
                  {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                   .image = image,
                   .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                   .format = format,
                   .subresourceRange = {aspect, 0, 1, 0, VK_REMAINING_ARRAY_LAYERS}});
}

}  // namespace

VkRenderPass MakeRenderPass(Gpu& gpu, uint32_t subpasses, uint32_t views) {
  const VkAttachmentReference color = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
  const VkAttachmentReference depth = {1, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL};
  const VkAttachmentDescription attachments[] = {
      {.format = kColorFormat,
       .samples = VK_SAMPLE_COUNT_1_BIT,
       .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
       .finalLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL},
      {.format = kDepthFormat,
       .samples = VK_SAMPLE_COUNT_1_BIT,
       .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
       .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
       .finalLayout = depth.layout}};
  const std::vector<VkSubpassDescription> steps(
      subpasses,
      {.colorAttachmentCount = 1, .pColorAttachments = &color, .pDepthStencilAttachment = &depth});
  // Each subpass waits for all that came before it, and so does what follows the last.
  std::vector<VkSubpassDependency> dependencies;
  for (uint32_t next = 0; next <= subpasses; ++next) {
    const auto stages = [](bool outside) -> VkPipelineStageFlags {
      return outside ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT : VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT;
    };
    dependencies.push_back({next == 0 ? VK_SUBPASS_EXTERNAL : next - 1,
                            next == subpasses ? VK_SUBPASS_EXTERNAL : next, stages(next == 0),
                            stages(next == subpasses), VK_ACCESS_MEMORY_WRITE_BIT,
                            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT});
  }
  const std::vector<uint32_t> masks(subpasses, (1 << views) - 1);
  const VkRenderPassMultiviewCreateInfo multiview = {
      .sType = VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO,
      .subpassCount = subpasses,
      .pViewMasks = masks.data()};
  return gpu.Make(vkCreateRenderPass, vkDestroyRenderPass,
                  {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                   .pNext = views > 1 ? &multiview : nullptr,
                   .attachmentCount = 2,
                   .pAttachments = attachments,
                   .subpassCount = subpasses,
                   .pSubpasses = steps.data(),
                   .dependencyCount = subpasses + 1,
                   .pDependencies = dependencies.data()});
}

Target MakeTarget(Gpu& gpu, VkRenderPass pass, VkExtent2D size, uint32_t views) {
  Target target = {.size = size, .views = views, .pass = pass};
  target.pixels = gpu.MakeBuffer(size.width * size.height * views);
  target.image = MakeImage(gpu, target, kColorFormat,
                           VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT);
  target.color = MakeView(gpu, target.image, kColorFormat, VK_IMAGE_ASPECT_COLOR_BIT);
  if (pass == nullptr) return target;
  VkImage depth = MakeImage(gpu, target, kDepthFormat, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT);
  target.depth = MakeView(gpu, depth, kDepthFormat, VK_IMAGE_ASPECT_DEPTH_BIT);
  VkImageView attachments[] = {target.color, target.depth};
  target.framebuffer = gpu.Make(vkCreateFramebuffer, vkDestroyFramebuffer,
                                {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                 .renderPass = pass,
                                 .attachmentCount = 2,
                                 .pAttachments = attachments,
                                 .width = size.width,
                                 .height = size.height,
                                 .layers = 1});
  return target;
}

}  // namespace vulkan_cases
