// A device, and the parts of which the cases make their pipelines.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace pipeline_cases {

inline void Expect(VkResult result, VkResult wanted = VK_SUCCESS) {
  if (result == wanted) return;
  std::fprintf(stderr, "a call returned %d instead of %d\n", result, wanted);
  std::exit(1);
}

class Workshop {
 public:
  Workshop() {
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_3};
    const char* debug_utils = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    const VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                                .pApplicationInfo = &application,
                                                .enabledExtensionCount = 1,
                                                .ppEnabledExtensionNames = &debug_utils};
    Expect(vkCreateInstance(&instance_info, nullptr, &instance_));
    CreateDevice();
    const VkPipelineLayoutCreateInfo layout_info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
    Expect(vkCreatePipelineLayout(device, &layout_info, nullptr, &layout));
  }
  Workshop(const Workshop&) = delete;
  ~Workshop() {
    for (VkPipeline pipeline : pipelines_) vkDestroyPipeline(device, pipeline, nullptr);
    for (VkShaderModule module : modules_) vkDestroyShaderModule(device, module, nullptr);
    for (VkRenderPass pass : passes_) vkDestroyRenderPass(device, pass, nullptr);
    vkDestroyPipelineLayout(device, layout, nullptr);
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance_, nullptr);
  }

  template <typename Function>
  Function Load(const char* name) const {
    return reinterpret_cast<Function>(vkGetDeviceProcAddr(device, name));
  }

  // Of NAME.spv in the working directory.
  static std::string Code(const std::string& name) {
    std::ifstream file(name + ".spv", std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }
  static VkShaderModuleCreateInfo ModuleInfo(const std::string& code) {
    return {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
            .codeSize = code.size(),
            .pCode = reinterpret_cast<const uint32_t*>(code.data())};
  }
  VkPipelineShaderStageCreateInfo Stage(VkShaderStageFlagBits stage, const std::string& code) {
    const VkShaderModuleCreateInfo info = ModuleInfo(code);
    Expect(vkCreateShaderModule(device, &info, nullptr, &modules_.emplace_back()));
    return {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
            .stage = stage,
            .module = modules_.back(),
            .pName = "main"};
  }

  // With one subpass, which has one attachment.
  VkRenderPass Pass(bool is_depth) {
    const VkAttachmentDescription attachment = {
        .format = is_depth ? VK_FORMAT_D32_SFLOAT : VK_FORMAT_R8G8B8A8_UNORM,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
        .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    const VkAttachmentReference reference = {0, VK_IMAGE_LAYOUT_GENERAL};
    const VkSubpassDescription subpass = {
        .colorAttachmentCount = is_depth ? 0U : 1U,
        .pColorAttachments = &reference,
        .pDepthStencilAttachment = is_depth ? &reference : nullptr};
    const VkRenderPassCreateInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                         .attachmentCount = 1,
                                         .pAttachments = &attachment,
                                         .subpassCount = 1,
                                         .pSubpasses = &subpass};
    Expect(vkCreateRenderPass(device, &info, nullptr, &passes_.emplace_back()));
    return passes_.back();
  }

  void Name(VkObjectType type, const void* handle, const char* name) const {
    const VkDebugUtilsObjectNameInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                                nullptr, type, reinterpret_cast<uint64_t>(handle),
                                                name};
    Expect(Load<PFN_vkSetDebugUtilsObjectNameEXT>("vkSetDebugUtilsObjectNameEXT")(device, &info));
  }

  // These three name it, if `name` is not null, and destroy it in the end.
  VkPipeline Keep(VkPipeline pipeline, const char* name) {
    if (name != nullptr) Name(VK_OBJECT_TYPE_PIPELINE, pipeline, name);
    return pipelines_.emplace_back(pipeline);
  }
  VkPipeline Create(const VkGraphicsPipelineCreateInfo& info, const char* name = nullptr) {
    VkPipeline pipeline = VK_NULL_HANDLE;
    Expect(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    return Keep(pipeline, name);
  }
  VkPipeline Create(const VkComputePipelineCreateInfo& info, const char* name = nullptr) {
    VkPipeline pipeline = VK_NULL_HANDLE;
    Expect(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    return Keep(pipeline, name);
  }

  VkComputePipelineCreateInfo Compute(const std::string& code) {
    return {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
            .stage = Stage(VK_SHADER_STAGE_COMPUTE_BIT, code),
            .layout = layout};
  }

  VkDevice device = VK_NULL_HANDLE;
  VkPipelineLayout layout = VK_NULL_HANDLE;

 private:
  void CreateDevice() {
    uint32_t count = 1;
    VkPhysicalDevice gpu = VK_NULL_HANDLE;
    if (vkEnumeratePhysicalDevices(instance_, &count, &gpu) < 0 || count == 0) std::exit(1);
    VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT, nullptr, VK_TRUE};
    const VkPhysicalDeviceVulkan13Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .pNext = &libraries,
        .dynamicRendering = VK_TRUE};
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    const std::array extensions = {VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME,
                                   VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME};
    const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .pNext = &features,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue,
                                     .enabledExtensionCount = extensions.size(),
                                     .ppEnabledExtensionNames = extensions.data()};
    Expect(vkCreateDevice(gpu, &info, nullptr, &device));
  }

  VkInstance instance_ = VK_NULL_HANDLE;
  std::vector<VkPipeline> pipelines_;
  std::vector<VkShaderModule> modules_;
  std::vector<VkRenderPass> passes_;
};

// A whole and valid graphics pipeline, for a case to change.
struct Graphics {
  explicit Graphics(Workshop* shop)
      : stages{shop->Stage(VK_SHADER_STAGE_VERTEX_BIT, Workshop::Code("plain.vert")),
               shop->Stage(VK_SHADER_STAGE_FRAGMENT_BIT, Workshop::Code("plain.frag"))} {
    info.layout = shop->layout;
  }
  Graphics(const Graphics&) = delete;

  void MakeDynamic(std::initializer_list<VkDynamicState> states) {
    dynamic_states = states;
    dynamic.dynamicStateCount = dynamic_states.size();
    dynamic.pDynamicStates = dynamic_states.data();
  }

  std::array<VkPipelineShaderStageCreateInfo, 2> stages;
  VkVertexInputBindingDescription binding = {0, 20, VK_VERTEX_INPUT_RATE_VERTEX};
  VkVertexInputAttributeDescription attribute = {0, 0, VK_FORMAT_R32G32B32_SFLOAT, 8};
  VkPipelineVertexInputStateCreateInfo input = {
      VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
      nullptr,
      0,
      1,
      &binding,
      1,
      &attribute};
  VkPipelineInputAssemblyStateCreateInfo assembly = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP};
  VkViewport viewport = {0, 0, 640, 480, 0, 1};
  VkRect2D scissor = {{1, 2}, {320, 240}};
  VkPipelineViewportStateCreateInfo view = {
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &scissor};
  VkPipelineRasterizationStateCreateInfo rasterization = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
      .cullMode = VK_CULL_MODE_BACK_BIT,
      .frontFace = VK_FRONT_FACE_CLOCKWISE,
      .lineWidth = 1};
  VkPipelineMultisampleStateCreateInfo multisample = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  VkPipelineDepthStencilStateCreateInfo depth = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
      .depthTestEnable = VK_TRUE,
      .depthCompareOp = VK_COMPARE_OP_LESS_OR_EQUAL};
  VkPipelineColorBlendAttachmentState attachment = {
      .blendEnable = VK_TRUE,
      .srcColorBlendFactor = VK_BLEND_FACTOR_SRC_ALPHA,
      .dstColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
      .alphaBlendOp = VK_BLEND_OP_MAX,
      .colorWriteMask = VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_A_BIT};
  VkPipelineColorBlendStateCreateInfo blend = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = 1,
      .pAttachments = &attachment};
  std::vector<VkDynamicState> dynamic_states;
  VkPipelineDynamicStateCreateInfo dynamic = {VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO};
  VkFormat color_format = VK_FORMAT_B8G8R8A8_SRGB;
  VkPipelineRenderingCreateInfo rendering = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
      .colorAttachmentCount = 1,
      .pColorAttachmentFormats = &color_format,
      .depthAttachmentFormat = VK_FORMAT_D32_SFLOAT};
  VkGraphicsPipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                       .pNext = &rendering,
                                       .stageCount = 2,
                                       .pStages = stages.data(),
                                       .pVertexInputState = &input,
                                       .pInputAssemblyState = &assembly,
                                       .pViewportState = &view,
                                       .pRasterizationState = &rasterization,
                                       .pMultisampleState = &multisample,
                                       .pDepthStencilState = &depth,
                                       .pColorBlendState = &blend,
                                       .pDynamicState = &dynamic};
};

}  // namespace pipeline_cases
