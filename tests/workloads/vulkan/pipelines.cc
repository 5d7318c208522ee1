#include "tests/workloads/vulkan/pipelines.h"

#include <span>

#include "noise.frag.h"
#include "stir.comp.h"
#include "strips.vert.h"
#include "tests/workloads/vulkan/targets.h"
#include "water.frag.h"

namespace vulkan_cases {
namespace {

// The shaders' specialisation constants, in the order of their ids.
struct Specialization {
  uint32_t workgroup_size = 0;
  uint32_t material = 0;
  uint32_t strips = 0;
};

VkSpecializationInfo Specialize(const Specialization& values) {
  static constexpr VkSpecializationMapEntry kEntries[] = {{0, 0, 4}, {1, 4, 4}, {2, 8, 4}};
  return {3, kEntries, sizeof(values), &values};
}

VkPipelineShaderStageCreateInfo MakeStage(Gpu& gpu, VkShaderStageFlagBits stage, const char* name,
                                          std::span<const uint32_t> code,
                                          const VkSpecializationInfo& constants) {
  VkShaderModule module = gpu.Make(vkCreateShaderModule, vkDestroyShaderModule,
                                   {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                    .codeSize = code.size_bytes(),
                                    .pCode = code.data()});
  gpu.Name(VK_OBJECT_TYPE_SHADER_MODULE, module, name);
  return {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
          .stage = stage,
          .module = module,
          .pName = "main",
          .pSpecializationInfo = &constants};
}

constexpr VkPipelineVertexInputStateCreateInfo kNoVertexInput = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
constexpr VkPipelineInputAssemblyStateCreateInfo kTriangles = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
    .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
constexpr VkPipelineViewportStateCreateInfo kOneViewport = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
    .viewportCount = 1,
    .scissorCount = 1};
constexpr VkPipelineRasterizationStateCreateInfo kRasterization = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
    .depthClampEnable = true,
    .lineWidth = 1};
constexpr VkPipelineMultisampleStateCreateInfo kOneSample = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
    .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
constexpr VkPipelineDepthStencilStateCreateInfo kDepthTest = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
    .depthTestEnable = true,
    .depthWriteEnable = true,
    .depthCompareOp = VK_COMPARE_OP_LESS_OR_EQUAL};
constexpr VkPipelineColorBlendAttachmentState kOpaque = {.colorWriteMask = 0xF};
constexpr VkPipelineColorBlendStateCreateInfo kBlending = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
    .attachmentCount = 1,
    .pAttachments = &kOpaque};
constexpr VkDynamicState kViewportAndScissor[] = {VK_DYNAMIC_STATE_VIEWPORT,
                                                  VK_DYNAMIC_STATE_SCISSOR};
constexpr VkPipelineDynamicStateCreateInfo kDynamicState = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
    .dynamicStateCount = 2,
    .pDynamicStates = kViewportAndScissor};
constexpr VkPipelineRenderingCreateInfo kDynamicRendering = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
    .colorAttachmentCount = 1,
    .pColorAttachmentFormats = &kColorFormat};

}  // namespace

Pipelines::Pipelines(Gpu& gpu) : gpu_(gpu) {
  const VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                VK_SHADER_STAGE_COMPUTE_BIT};
  set_layout_ = gpu.Make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                         {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                          .bindingCount = 1,
                          .pBindings = &binding});
  const VkPushConstantRange range = {VK_SHADER_STAGE_ALL, 0, sizeof(Constants)};
  layout_ = gpu.Make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                     {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                      .setLayoutCount = 1,
                      .pSetLayouts = &set_layout_,
                      .pushConstantRangeCount = 1,
                      .pPushConstantRanges = &range});
}

Pipeline Pipelines::Graphics(const Material& material) {
  const Specialization values = {.material = material.variant, .strips = material.strips};
  const VkSpecializationInfo constants = Specialize(values);
  const VkPipelineShaderStageCreateInfo stages[] = {
      MakeStage(gpu_, VK_SHADER_STAGE_VERTEX_BIT, "strips.vert", strips_vert, constants),
      material.slow_to_compile
          ? MakeStage(gpu_, VK_SHADER_STAGE_FRAGMENT_BIT, "water.frag", water_frag, constants)
          : MakeStage(gpu_, VK_SHADER_STAGE_FRAGMENT_BIT, "noise.frag", noise_frag, constants)};
  const VkGraphicsPipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
      .pNext = material.pass == nullptr ? &kDynamicRendering : nullptr,
      .stageCount = 2,
      .pStages = stages,
      .pVertexInputState = &kNoVertexInput,
      .pInputAssemblyState = &kTriangles,
      .pViewportState = &kOneViewport,
      .pRasterizationState = &kRasterization,
      .pMultisampleState = &kOneSample,
      .pDepthStencilState = &kDepthTest,
      .pColorBlendState = &kBlending,
      .pDynamicState = &kDynamicState,
      .layout = layout_,
      .renderPass = material.pass,
      .subpass = material.subpass};
  VkPipeline handle = nullptr;
  Check(vkCreateGraphicsPipelines(gpu_.device, nullptr, 1, &info, nullptr, &handle));
  return Keep(handle, material.name, 6 * material.strips);
}

Pipeline Pipelines::Compute(const char* name, uint32_t workgroup_size) {
  const Specialization values = {.workgroup_size = workgroup_size};
  const VkSpecializationInfo constants = Specialize(values);
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = MakeStage(gpu_, VK_SHADER_STAGE_COMPUTE_BIT, "stir.comp", stir_comp, constants),
      .layout = layout_};
  VkPipeline handle = nullptr;
  Check(vkCreateComputePipelines(gpu_.device, nullptr, 1, &info, nullptr, &handle));
  return Keep(handle, name, workgroup_size);
}

Pipeline Pipelines::Keep(VkPipeline handle, const char* name, uint32_t size) {
  if (name != nullptr) gpu_.Name(VK_OBJECT_TYPE_PIPELINE, handle, name);
  gpu_.AtEnd([device = gpu_.device, handle] { vkDestroyPipeline(device, handle, nullptr); });
  return {handle, layout_, size};
}

Data Pipelines::MakeData(uint32_t words, bool on_host) {
  Data data = {gpu_.MakeBuffer(words, on_host)};
  const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
  const VkDescriptorSetAllocateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = gpu_.Make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                                  {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                   .maxSets = 1,
                                   .poolSizeCount = 1,
                                   .pPoolSizes = &size}),
      .descriptorSetCount = 1,
      .pSetLayouts = &set_layout_};
  Check(vkAllocateDescriptorSets(gpu_.device, &info, &data.set));
  const VkDescriptorBufferInfo buffer = {data.handle, 0, VK_WHOLE_SIZE};
  const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = data.set,
                                      .descriptorCount = 1,
                                      .descriptorType = size.type,
                                      .pBufferInfo = &buffer};
  vkUpdateDescriptorSets(gpu_.device, 1, &write, 0, nullptr);
  return data;
}

}  // namespace vulkan_cases
