#include "agent/collector/vulkan/render_passes.h"

#include "agent/collector/vulkan/device.h"
#include "agent/collector/vulkan/hooks.h"

namespace warpline::collector::vulkan {
namespace {

constexpr uint32_t kMaxSubpasses = 64;

bool HasOneView(const VkRenderPassCreateInfo& info) {
  const auto* views = FindInChain<VkRenderPassMultiviewCreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
  return views == nullptr || views->subpassCount == 0 || views->pViewMasks[0] == 0;
}

// All subpasses have a mask of views, or none has.
bool HasOneView(const VkRenderPassCreateInfo2& info) { return info.pSubpasses[0].viewMask == 0; }

template <typename Info>
RenderPassFacts FactsOf(const Info& info) {
  RenderPassFacts facts = {.has_one_view = HasOneView(info)};
  const auto is_used = [](const auto& use) { return use.attachment != VK_ATTACHMENT_UNUSED; };
  for (uint32_t i = 0; i < std::min(info.subpassCount, kMaxSubpasses); ++i) {
    const auto& subpass = info.pSubpasses[i];
    const std::span colors(subpass.pColorAttachments, subpass.colorAttachmentCount);
    const auto* depth = subpass.pDepthStencilAttachment;
    if (std::any_of(colors.begin(), colors.end(), is_used)) facts.with_color |= uint64_t{1} << i;
    if (depth != nullptr && is_used(*depth)) facts.with_depth_stencil |= uint64_t{1} << i;
  }
  return facts;
}

template <auto kNext, typename Info>
VkResult CreateRenderPass(VkDevice handle, const Info* info, const VkAllocationCallbacks* allocator,
                          VkRenderPass* render_pass) {
  Device* device = DeviceOf(handle);
  const VkResult result = (device->next.*kNext)(handle, info, allocator, render_pass);
  if (result == VK_SUCCESS) device->render_passes.Put(*render_pass, FactsOf(*info));
  return result;
}

void DestroyRenderPass(VkDevice handle, VkRenderPass render_pass,
                       const VkAllocationCallbacks* allocator) {
  Device* device = DeviceOf(handle);
  device->render_passes.Take(render_pass);
  device->next.DestroyRenderPass(handle, render_pass, allocator);
}

}  // namespace

Subpass SubpassOf(const Device& device, VkRenderPass render_pass, uint32_t subpass) {
  if (subpass >= kMaxSubpasses) return {};
  const RenderPassFacts facts = device.render_passes.Get(render_pass);
  return {(facts.with_color >> subpass & 1) != 0, (facts.with_depth_stencil >> subpass & 1) != 0};
}

void NameRenderPass(Device* device, uint64_t render_pass, const char* name) {
  RenderPassFacts facts = device->render_passes.Get(render_pass);
  facts.name.Set(name);
  device->render_passes.Put(render_pass, facts);
}

PFN_vkVoidFunction FindRenderPassHook(const char* name) {
  WL_VULKAN_HOOK(CreateRenderPass, CreateRenderPass<&DeviceFunctions::CreateRenderPass>)
  WL_VULKAN_HOOK(CreateRenderPass2, CreateRenderPass<&DeviceFunctions::CreateRenderPass2>)
  WL_VULKAN_HOOK(CreateRenderPass2KHR, CreateRenderPass<&DeviceFunctions::CreateRenderPass2KHR>)
  WL_VULKAN_HOOK(DestroyRenderPass, DestroyRenderPass)
  return nullptr;
}

}  // namespace warpline::collector::vulkan
