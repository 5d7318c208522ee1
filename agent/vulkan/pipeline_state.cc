#include "agent/vulkan/pipeline_state.h"

#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "agent/vulkan/enum_names.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

// A member that Vulkan ignores may hold a number outside its enum's range.
template <typename Enum>
uint32_t NumberInEnum(const Enum& member) {
  static_assert(sizeof member == sizeof(uint32_t));
  uint32_t number = 0;
  std::memcpy(&number, &member, sizeof number);
  return number;
}

// One function for each group of settings.
class PipelineStateWriter {
 public:
  PipelineStateWriter(const FactList& facts, v1::Pipeline* pipeline)
      : facts_(facts), pipeline_(pipeline) {
    for (const uint32_t state : facts.All<uint32_t>(Fact::kDynamicState)) dynamic_.insert(state);
  }

  void WriteGeneral(const wire::Pipeline& record, bool is_whole) {
    group_ = "General";
    if (!is_whole) Set("Description", "incomplete");
    std::vector<std::string> words;
    // That one is the layer's doing.
    const uint64_t flags =
        record.create_flags & ~uint64_t{VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR};
    for (uint64_t bit = 1; bit != 0; bit <<= 1) {
      if ((flags & bit) == 0) continue;
      words.push_back(bit <= UINT32_MAX ? VulkanEnumWords("PIPELINE_CREATE_", bit)
                                        : std::to_string(bit));
    }
    if (!words.empty()) Set("Flags", Join(words, ", "));
    if (const auto count = facts_.Last<uint32_t>(Fact::kLibraryCount)) {
      Set("Libraries linked", std::to_string(*count));
    }
    if (record.call.pipelines_created > 1) {
      Set("Pipelines in its batch", std::to_string(record.call.pipelines_created));
    }
    words.clear();
    for (const uint32_t state : dynamic_) words.push_back(VulkanEnumWords("DYNAMIC_STATE_", state));
    if (!words.empty()) Set("Dynamic state", Join(words, ", "));
  }

  void WriteVertexInput() {
    group_ = "Vertex input";
    if (const auto state =
            facts_.Last<VkPipelineInputAssemblyStateCreateInfo>(Fact::kInputAssembly)) {
      Set("Topology", VK_DYNAMIC_STATE_PRIMITIVE_TOPOLOGY,
          Words("PRIMITIVE_TOPOLOGY_", state->topology));
      Switch("Primitive restart", VK_DYNAMIC_STATE_PRIMITIVE_RESTART_ENABLE,
             state->primitiveRestartEnable);
    }
    for (const auto& binding : facts_.All<VkVertexInputBindingDescription>(Fact::kVertexBinding)) {
      Set(Format("Binding {}", binding.binding),
          Format(
              "stride {}, per {}",
              Unless(VK_DYNAMIC_STATE_VERTEX_INPUT_BINDING_STRIDE, std::to_string(binding.stride)),
              Words("VERTEX_INPUT_RATE_", binding.inputRate)));
    }
    for (const auto& input :
         facts_.All<VkVertexInputAttributeDescription>(Fact::kVertexAttribute)) {
      Set(Format("Attribute {}", input.location),
          Format("{} at offset {} of binding {}", VulkanFormatName(NumberInEnum(input.format)),
                 input.offset, input.binding));
    }
    if (const auto state =
            facts_.Last<VkPipelineTessellationStateCreateInfo>(Fact::kTessellation)) {
      Set("Patch control points", std::to_string(state->patchControlPoints));
    }
  }

  void WriteRasterization() {
    group_ = "Rasterisation";
    const auto state = facts_.Last<VkPipelineRasterizationStateCreateInfo>(Fact::kRasterization);
    if (state) {
      Switch("Discard", VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE, state->rasterizerDiscardEnable);
      if (state->rasterizerDiscardEnable != VK_FALSE &&
          !dynamic_.contains(VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE)) {
        return;
      }
      Set("Polygon mode", VK_DYNAMIC_STATE_POLYGON_MODE_EXT,
          Words("POLYGON_MODE_", state->polygonMode));
      Set("Cull mode", VK_DYNAMIC_STATE_CULL_MODE, Words("CULL_MODE_", state->cullMode));
      Set("Front face", VK_DYNAMIC_STATE_FRONT_FACE, Words("FRONT_FACE_", state->frontFace));
      Set("Line width", VK_DYNAMIC_STATE_LINE_WIDTH, Format("{}", state->lineWidth));
      Switch("Depth clamp", VK_DYNAMIC_STATE_DEPTH_CLAMP_ENABLE_EXT, state->depthClampEnable);
      if (Switch("Depth bias", VK_DYNAMIC_STATE_DEPTH_BIAS_ENABLE, state->depthBiasEnable)) {
        Set("Depth bias factors", VK_DYNAMIC_STATE_DEPTH_BIAS,
            Format("constant {}, slope {}, clamp {}", state->depthBiasConstantFactor,
                   state->depthBiasSlopeFactor, state->depthBiasClamp));
      }
    }
    size_t index = 0;
    for (const auto& view : facts_.All<VkViewport>(Fact::kViewport)) {
      Set(Format("Viewport {}", index++),
          Format("{}x{} at {}, {}; depth {} to {}", view.width, view.height, view.x, view.y,
                 view.minDepth, view.maxDepth));
    }
    index = 0;
    for (const auto& [offset, extent] : facts_.All<VkRect2D>(Fact::kScissor)) {
      Set(Format("Scissor {}", index++),
          Format("{}x{} at {}, {}", extent.width, extent.height, offset.x, offset.y));
    }
  }

  void WriteMultisampling() {
    group_ = "Multisampling";
    const auto state = facts_.Last<VkPipelineMultisampleStateCreateInfo>(Fact::kMultisample);
    if (!state) return;
    Set("Samples", VK_DYNAMIC_STATE_RASTERIZATION_SAMPLES_EXT,
        std::to_string(NumberInEnum(state->rasterizationSamples)));
    Set("Sample shading", state->sampleShadingEnable != VK_FALSE
                              ? Format("at least {} of the samples", state->minSampleShading)
                              : "off");
    Switch("Alpha to coverage", VK_DYNAMIC_STATE_ALPHA_TO_COVERAGE_ENABLE_EXT,
           state->alphaToCoverageEnable);
    Switch("Alpha to one", VK_DYNAMIC_STATE_ALPHA_TO_ONE_ENABLE_EXT, state->alphaToOneEnable);
  }

  void WriteDepthAndStencil() {
    group_ = "Depth and stencil";
    const auto state = facts_.Last<VkPipelineDepthStencilStateCreateInfo>(Fact::kDepthStencil);
    if (!state) return;
    if (Switch("Depth test", VK_DYNAMIC_STATE_DEPTH_TEST_ENABLE, state->depthTestEnable)) {
      Switch("Depth write", VK_DYNAMIC_STATE_DEPTH_WRITE_ENABLE, state->depthWriteEnable);
      Set("Depth comparison", VK_DYNAMIC_STATE_DEPTH_COMPARE_OP,
          Words("COMPARE_OP_", state->depthCompareOp));
    }
    if (Switch("Depth bounds test", VK_DYNAMIC_STATE_DEPTH_BOUNDS_TEST_ENABLE,
               state->depthBoundsTestEnable)) {
      Set("Depth bounds", VK_DYNAMIC_STATE_DEPTH_BOUNDS,
          Format("{} to {}", state->minDepthBounds, state->maxDepthBounds));
    }
    if (Switch("Stencil test", VK_DYNAMIC_STATE_STENCIL_TEST_ENABLE, state->stencilTestEnable)) {
      WriteStencilFace("Front", state->front);
      WriteStencilFace("Back", state->back);
    }
  }

  void WriteBlending() {
    group_ = "Blending";
    const auto state = facts_.Last<VkPipelineColorBlendStateCreateInfo>(Fact::kBlend);
    if (!state) return;
    size_t index = 0;
    bool blends = false;
    for (const auto& to : facts_.All<VkPipelineColorBlendAttachmentState>(Fact::kBlendAttachment)) {
      const std::string name = Format("Attachment {}", index++);
      if (Switch(name + " blending", VK_DYNAMIC_STATE_COLOR_BLEND_ENABLE_EXT, to.blendEnable)) {
        blends = true;
        Set(name + " colour", VK_DYNAMIC_STATE_COLOR_BLEND_EQUATION_EXT,
            Equation(to.colorBlendOp, to.srcColorBlendFactor, to.dstColorBlendFactor));
        Set(name + " alpha", VK_DYNAMIC_STATE_COLOR_BLEND_EQUATION_EXT,
            Equation(to.alphaBlendOp, to.srcAlphaBlendFactor, to.dstAlphaBlendFactor));
      }
      std::string channels;
      for (size_t bit = 0; bit < 4; ++bit) {
        if ((to.colorWriteMask >> bit & 1) != 0) channels += "RGBA"[bit];
      }
      Set(name + " writes", VK_DYNAMIC_STATE_COLOR_WRITE_MASK_EXT,
          channels.empty() ? "nothing" : channels);
    }
    if (blends) {
      const auto& [red, green, blue, alpha] = state->blendConstants;
      Set("Constants", VK_DYNAMIC_STATE_BLEND_CONSTANTS,
          Format("{}, {}, {}, {}", red, green, blue, alpha));
    }
    if (Switch("Logic", VK_DYNAMIC_STATE_LOGIC_OP_ENABLE_EXT, state->logicOpEnable)) {
      Set("Logic operation", VK_DYNAMIC_STATE_LOGIC_OP_EXT, Words("LOGIC_OP_", state->logicOp));
    }
  }

  void WriteTargets() {
    group_ = "Targets";
    if (const auto subpass = facts_.Last<uint32_t>(Fact::kSubpass)) {
      Set("Subpass", std::to_string(*subpass));
    }
    size_t index = 0;
    for (const uint32_t format : facts_.All<uint32_t>(Fact::kColorFormat)) {
      SetFormat(Format("Colour {}", index++), format);
    }
    if (const auto rendering = facts_.Last<VkPipelineRenderingCreateInfo>(Fact::kRendering)) {
      SetFormat("Depth", NumberInEnum(rendering->depthAttachmentFormat));
      SetFormat("Stencil", NumberInEnum(rendering->stencilAttachmentFormat));
      if (rendering->viewMask != 0) Set("View mask", Format("{:#b}", rendering->viewMask));
    }
  }

  void WriteRayTracing() {
    group_ = "Ray tracing";
    const auto infos = facts_.All<VkRayTracingPipelineCreateInfoKHR>(Fact::kRayTracing);
    if (infos.empty()) return;
    uint64_t groups = 0;
    for (const auto& info : infos) groups += info.groupCount;
    Set("Shader groups", std::to_string(groups));
    Set("Recursion depth", std::to_string(infos.back().maxPipelineRayRecursionDepth));
  }

 private:
  using Fact = wire::Fact;

  template <typename Enum>
  static std::string Words(std::string_view prefix, const Enum& member) {
    return VulkanEnumWords(prefix, NumberInEnum(member));
  }

  static std::string Equation(const VkBlendOp& operation, const VkBlendFactor& source_factor,
                              const VkBlendFactor& target_factor) {
    const std::string source = Format("src * ({})", Words("BLEND_FACTOR_", source_factor));
    const std::string target = Format("dst * ({})", Words("BLEND_FACTOR_", target_factor));
    switch (NumberInEnum(operation)) {
      case VK_BLEND_OP_ADD:
        return source + " + " + target;
      case VK_BLEND_OP_SUBTRACT:
        return source + " - " + target;
      case VK_BLEND_OP_REVERSE_SUBTRACT:
        return target + " - " + source;
      default:
        // The others take no factors.
        return Words("BLEND_OP_", operation) + "(src, dst)";
    }
  }

  std::string Unless(VkDynamicState state, const std::string& value) const {
    return dynamic_.contains(state) ? "dynamic" : value;
  }

  void Set(const std::string& name, const std::string& value) {
    v1::Setting* setting = pipeline_->add_state();
    setting->set_group(group_);
    setting->set_name(name);
    setting->set_value(value);
  }
  void Set(const std::string& name, VkDynamicState state, const std::string& value) {
    Set(name, Unless(state, value));
  }
  void SetFormat(const std::string& name, uint32_t format) {
    if (format != VK_FORMAT_UNDEFINED) Set(name, VulkanFormatName(format));
  }
  // Returns whether it can be on.
  bool Switch(const std::string& name, VkDynamicState state, VkBool32 is_on) {
    Set(name, state, is_on != VK_FALSE ? "on" : "off");
    return is_on != VK_FALSE || dynamic_.contains(state);
  }

  void WriteStencilFace(const std::string& face, const VkStencilOpState& stencil) {
    Set(face + " stencil", VK_DYNAMIC_STATE_STENCIL_OP,
        Format("{}; pass: {}; fail: {}; depth fail: {}", Words("COMPARE_OP_", stencil.compareOp),
               Words("STENCIL_OP_", stencil.passOp), Words("STENCIL_OP_", stencil.failOp),
               Words("STENCIL_OP_", stencil.depthFailOp)));
    Set(face + " stencil values",
        Format("reference {}, compare mask {}, write mask {}",
               Unless(VK_DYNAMIC_STATE_STENCIL_REFERENCE, std::to_string(stencil.reference)),
               Unless(VK_DYNAMIC_STATE_STENCIL_COMPARE_MASK, Format("{:#x}", stencil.compareMask)),
               Unless(VK_DYNAMIC_STATE_STENCIL_WRITE_MASK, Format("{:#x}", stencil.writeMask))));
  }

  const FactList& facts_;
  v1::Pipeline* pipeline_;
  std::set<uint32_t> dynamic_;
  const char* group_ = "";
};

}  // namespace

void DescribePipelineState(const wire::Pipeline& record, const FactList& facts, bool is_whole,
                           v1::Pipeline* pipeline) {
  PipelineStateWriter writer(facts, pipeline);
  writer.WriteGeneral(record, is_whole);
  writer.WriteVertexInput();
  writer.WriteRasterization();
  writer.WriteMultisampling();
  writer.WriteDepthAndStencil();
  writer.WriteBlending();
  writer.WriteTargets();
  writer.WriteRayTracing();
}

}  // namespace warpline::agent
