#include "agent/collector/vulkan/graphics_state.h"

#include <algorithm>
#include <initializer_list>

#include "agent/collector/vulkan/chain.h"
#include "agent/collector/vulkan/render_passes.h"

namespace warpline::collector::vulkan {
namespace {

using wire::Fact;

constexpr auto kVertexSubset = VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT;
constexpr auto kGeometrySubset = VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
constexpr auto kFragmentSubset = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
constexpr auto kOutputSubset = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT;

// One function for each subset. A structure all of whose state is dynamic is taken as ignored too.
class GraphicsStateReader {
 public:
  GraphicsStateReader(const VkGraphicsPipelineCreateInfo& info, GraphicsShape* shape,
                      PipelineFacts* facts)
      : info_(info), shape_(shape), facts_(facts) {
    if (const auto* dynamic = info.pDynamicState) {
      dynamic_ = {dynamic->pDynamicStates, dynamic->dynamicStateCount};
    }
    for (const VkDynamicState& state : dynamic_) facts->Add(Fact::kDynamicState, state);
  }

  void ReadVertexInput() {
    if ((shape_->stages & VK_SHADER_STAGE_MESH_BIT_EXT) != 0) return;
    if (const auto* input = Unless({VK_DYNAMIC_STATE_VERTEX_INPUT_EXT}, info_.pVertexInputState)) {
      facts_->AddEach(Fact::kVertexBinding, input->pVertexBindingDescriptions,
                      input->vertexBindingDescriptionCount);
      facts_->AddEach(Fact::kVertexAttribute, input->pVertexAttributeDescriptions,
                      input->vertexAttributeDescriptionCount);
    }
    Add(Fact::kInputAssembly,
        Unless({VK_DYNAMIC_STATE_PRIMITIVE_TOPOLOGY, VK_DYNAMIC_STATE_PRIMITIVE_RESTART_ENABLE},
               info_.pInputAssemblyState));
  }

  void ReadGeometry() {
    if ((shape_->stages & VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT) != 0) {
      Add(Fact::kTessellation,
          Unless({VK_DYNAMIC_STATE_PATCH_CONTROL_POINTS_EXT}, info_.pTessellationState));
    }
    const auto* rasterization =
        Unless({VK_DYNAMIC_STATE_DEPTH_CLAMP_ENABLE_EXT, VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE,
                VK_DYNAMIC_STATE_POLYGON_MODE_EXT, VK_DYNAMIC_STATE_CULL_MODE,
                VK_DYNAMIC_STATE_FRONT_FACE, VK_DYNAMIC_STATE_DEPTH_BIAS_ENABLE,
                VK_DYNAMIC_STATE_DEPTH_BIAS, VK_DYNAMIC_STATE_LINE_WIDTH},
               info_.pRasterizationState);
    Add(Fact::kRasterization, rasterization);
    shape_->discards = rasterization != nullptr &&
                       !IsDynamic(VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE) &&
                       rasterization->rasterizerDiscardEnable != VK_FALSE;
    if (shape_->discards || info_.pViewportState == nullptr) return;
    if (!IsDynamic(VK_DYNAMIC_STATE_VIEWPORT) && !IsDynamic(VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT)) {
      facts_->AddEach(Fact::kViewport, info_.pViewportState->pViewports,
                      info_.pViewportState->viewportCount);
    }
    if (!IsDynamic(VK_DYNAMIC_STATE_SCISSOR) && !IsDynamic(VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT)) {
      facts_->AddEach(Fact::kScissor, info_.pViewportState->pScissors,
                      info_.pViewportState->scissorCount);
    }
  }

  void ReadOutput(const Device& device) {
    Add(Fact::kMultisample,
        Unless({VK_DYNAMIC_STATE_RASTERIZATION_SAMPLES_EXT, VK_DYNAMIC_STATE_SAMPLE_MASK_EXT,
                VK_DYNAMIC_STATE_ALPHA_TO_COVERAGE_ENABLE_EXT},
               info_.pMultisampleState));
    if (info_.renderPass != VK_NULL_HANDLE) {
      facts_->Add(Fact::kSubpass, info_.subpass);
      if (SubpassOf(device, info_.renderPass, info_.subpass).has_color) ReadBlending();
      return;
    }
    const auto* rendering = FindInChain<VkPipelineRenderingCreateInfo>(
        info_.pNext, VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO);
    if (rendering == nullptr) return;
    Add(Fact::kRendering, rendering);
    shape_->renders_depth = rendering->depthAttachmentFormat != VK_FORMAT_UNDEFINED ||
                            rendering->stencilAttachmentFormat != VK_FORMAT_UNDEFINED;
    bool has_color = false;
    for (const VkFormat format :
         std::span(rendering->pColorAttachmentFormats, rendering->colorAttachmentCount)) {
      facts_->Add(Fact::kColorFormat, format);
      has_color |= format != VK_FORMAT_UNDEFINED;
    }
    if (has_color) ReadBlending();
  }

  // With dynamic rendering, a library that knows no formats yet must have the state.
  void ReadFragment(const Device& device) {
    const bool has_depth =
        info_.renderPass != VK_NULL_HANDLE
            ? SubpassOf(device, info_.renderPass, info_.subpass).has_depth_stencil
            : shape_->renders_depth || (shape_->subsets & kOutputSubset) == 0;
    if (!has_depth) return;
    Add(Fact::kDepthStencil,
        Unless({VK_DYNAMIC_STATE_DEPTH_TEST_ENABLE, VK_DYNAMIC_STATE_DEPTH_WRITE_ENABLE,
                VK_DYNAMIC_STATE_DEPTH_COMPARE_OP, VK_DYNAMIC_STATE_DEPTH_BOUNDS_TEST_ENABLE,
                VK_DYNAMIC_STATE_STENCIL_TEST_ENABLE, VK_DYNAMIC_STATE_STENCIL_OP,
                VK_DYNAMIC_STATE_DEPTH_BOUNDS},
               info_.pDepthStencilState));
  }

 private:
  bool IsDynamic(VkDynamicState state) const {
    return std::find(dynamic_.begin(), dynamic_.end(), state) != dynamic_.end();
  }

  // Null if all of `states` are dynamic.
  template <typename State>
  const State* Unless(std::initializer_list<VkDynamicState> states, const State* state) const {
    const auto is_dynamic = [this](VkDynamicState each) { return IsDynamic(each); };
    return std::all_of(states.begin(), states.end(), is_dynamic) ? nullptr : state;
  }

  template <typename State>
  void Add(Fact kind, const State* state) {
    if (state != nullptr) facts_->Add(kind, *state);
  }

  void ReadBlending() {
    const auto* blend = info_.pColorBlendState;
    if (IsDynamic(VK_DYNAMIC_STATE_COLOR_BLEND_ENABLE_EXT) &&
        IsDynamic(VK_DYNAMIC_STATE_COLOR_WRITE_MASK_EXT) &&
        (IsDynamic(VK_DYNAMIC_STATE_COLOR_BLEND_EQUATION_EXT) ||
         IsDynamic(VK_DYNAMIC_STATE_COLOR_BLEND_ADVANCED_EXT))) {
      Add(Fact::kBlend, Unless({VK_DYNAMIC_STATE_LOGIC_OP_ENABLE_EXT, VK_DYNAMIC_STATE_LOGIC_OP_EXT,
                                VK_DYNAMIC_STATE_BLEND_CONSTANTS},
                               blend));
    } else if (blend != nullptr) {
      Add(Fact::kBlend, blend);
      facts_->AddEach(Fact::kBlendAttachment, blend->pAttachments, blend->attachmentCount);
    }
  }

  const VkGraphicsPipelineCreateInfo& info_;
  GraphicsShape* shape_;
  PipelineFacts* facts_;
  std::span<const VkDynamicState> dynamic_;
};

}  // namespace

VkGraphicsPipelineLibraryFlagsEXT OwnSubsetsOf(const VkGraphicsPipelineCreateInfo& info,
                                               bool is_or_has_library) {
  if (const auto* library = FindInChain<VkGraphicsPipelineLibraryCreateInfoEXT>(
          info.pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT)) {
    return library->flags;
  }
  return is_or_has_library ? 0 : kVertexSubset | kGeometrySubset | kFragmentSubset | kOutputSubset;
}

std::span<const VkPipelineShaderStageCreateInfo> OwnStagesOf(
    const VkGraphicsPipelineCreateInfo& info, VkGraphicsPipelineLibraryFlagsEXT own_subsets) {
  if ((own_subsets & (kGeometrySubset | kFragmentSubset)) == 0) return {};
  return {info.pStages, info.stageCount};
}

void DescribeGraphicsState(const Device& device, const VkGraphicsPipelineCreateInfo& info,
                           VkGraphicsPipelineLibraryFlagsEXT own_subsets, GraphicsShape* shape,
                           PipelineFacts* facts) {
  if (own_subsets == 0) return;
  shape->subsets |= own_subsets;
  for (const auto& stage : OwnStagesOf(info, own_subsets)) shape->stages |= stage.stage;
  GraphicsStateReader reader(info, shape, facts);
  if ((own_subsets & kVertexSubset) != 0) reader.ReadVertexInput();
  if ((own_subsets & kGeometrySubset) != 0) reader.ReadGeometry();
  if (shape->discards) return;
  if ((own_subsets & kOutputSubset) != 0) reader.ReadOutput(device);
  if ((own_subsets & kFragmentSubset) != 0) reader.ReadFragment(device);
}

}  // namespace warpline::collector::vulkan
