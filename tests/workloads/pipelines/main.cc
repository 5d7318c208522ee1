// Creates pipelines and runs none. Usage: pipeline_cases CASE..., in a directory with the SPIR-V
// of test_pipelines.py. All cases but `ordinary` are for tests/fakes/vulkan_compiler.cc.

#include <unistd.h>

#include <functional>
#include <map>

#include "tests/workloads/pipelines/workshop.h"

namespace pipeline_cases {
namespace {

// Points each where a read is a crash.
template <typename... Pointers>
void Spoil(Pointers&... pointers) {
  ((pointers = reinterpret_cast<Pointers>(uintptr_t{64})), ...);
}

using Change = std::function<void(Graphics&)>;

VkPipeline CreateChanged(Workshop* shop, const char* name, const Change& change) {
  Graphics graphics(shop);
  change(graphics);
  return shop->Create(graphics.info, name);
}

void SpoilAllButSubsets(VkGraphicsPipelineLibraryFlagsEXT subsets, Graphics& g) {
  Spoil(g.info.pTessellationState);
  if ((subsets & VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT) == 0) {
    Spoil(g.info.pVertexInputState, g.info.pInputAssemblyState);
  }
  if ((subsets & VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT) == 0) {
    Spoil(g.info.pViewportState, g.info.pRasterizationState);
  }
  if ((subsets & VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT) == 0) {
    Spoil(g.info.pDepthStencilState);
  }
  if ((subsets & VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT) == 0) {
    Spoil(g.info.pColorBlendState, g.rendering.pColorAttachmentFormats);
  }
  if (g.info.stageCount == 0) {
    g.info.stageCount = 2;
    Spoil(g.info.pStages);
  }
}

// Of its own `subsets`, and of `libraries`.
VkPipeline CreatePart(Workshop* shop, const char* name, VkGraphicsPipelineLibraryFlagsEXT subsets,
                      const std::vector<VkPipeline>& libraries, const Change& change) {
  Graphics g(shop);
  VkPipelineLibraryCreateInfoKHR linked = {VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR,
                                           &g.rendering, static_cast<uint32_t>(libraries.size()),
                                           libraries.data()};
  const VkGraphicsPipelineLibraryCreateInfoEXT own = {
      VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT, &linked, subsets};
  g.info.pNext = subsets != 0 ? static_cast<const void*>(&own) : &linked;
  g.info.flags = libraries.empty() ? VK_PIPELINE_CREATE_LIBRARY_BIT_KHR : 0;
  const bool has_vertex = subsets & VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
  const bool has_fragment = subsets & VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
  g.info.stageCount = has_vertex + has_fragment;
  if (!has_vertex) ++g.info.pStages;
  change(g);
  return shop->Create(g.info, name);
}

void LinkFourLibraries(Workshop* shop, bool spoils) {
  std::vector<VkPipeline> libraries;
  const auto create = [&](const char* name, uint32_t subsets,
                          const std::vector<VkPipeline>& parts) {
    return CreatePart(shop, name, subsets, parts, [&](Graphics& g) {
      if (spoils) SpoilAllButSubsets(subsets, g);
    });
  };
  // The fragment shader comes first.
  for (const uint32_t subset : {4, 8, 1, 2}) libraries.push_back(create("library", subset, {}));
  create("linked", 0, libraries);
}

void Ordinary(Workshop* shop) {
  CreateChanged(shop, "whole", [](Graphics&) {});
  CreateChanged(shop, nullptr, [](Graphics& g) {
    g.MakeDynamic({VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_CULL_MODE});
  });
  CreateChanged(shop, nullptr, [&](Graphics& g) {
    shop->Name(VK_OBJECT_TYPE_SHADER_MODULE, g.stages[0].module, "sky");
    shop->Name(VK_OBJECT_TYPE_SHADER_MODULE, g.stages[1].module, "clouds");
  });
  shop->Name(VK_OBJECT_TYPE_PIPELINE, CreateChanged(shop, "draft", [](Graphics&) {}), "final");
  LinkFourLibraries(shop, false);

  // One call makes two specialisations of code that is chained to the stage.
  const std::string code = Workshop::Code("tuned.comp");
  const VkShaderModuleCreateInfo chained = Workshop::ModuleInfo(code);
  const VkSpecializationMapEntry entry = {3, 4, 4};
  const std::array<uint32_t, 3> values = {0, 16, 64};
  const std::array<VkSpecializationInfo, 2> tunings = {
      {{1, &entry, 8, values.data()}, {1, &entry, 8, &values[1]}}};
  std::array<VkComputePipelineCreateInfo, 2> infos = {shop->Compute(code), shop->Compute(code)};
  for (size_t i = 0; i < infos.size(); ++i) {
    infos[i].stage.pNext = &chained;
    infos[i].stage.module = VK_NULL_HANDLE;
    infos[i].stage.pSpecializationInfo = &tunings[i];
  }
  std::array<VkPipeline, 2> pipelines{};
  Expect(vkCreateComputePipelines(shop->device, VK_NULL_HANDLE, 2, infos.data(), nullptr,
                                  pipelines.data()));
  for (VkPipeline pipeline : pipelines) shop->Keep(pipeline, nullptr);
}

void SpoilFragments(Graphics& g) {
  Spoil(g.info.pViewportState, g.info.pMultisampleState, g.info.pDepthStencilState,
        g.info.pColorBlendState, g.rendering.pColorAttachmentFormats);
}

// Every pointer that Vulkan ignores is garbage.
void Garbage(Workshop* shop) {
  CreateChanged(shop, "no tessellation", [](Graphics& g) { Spoil(g.info.pTessellationState); });
  CreateChanged(shop, "discard", [](Graphics& g) {
    g.rasterization.rasterizerDiscardEnable = VK_TRUE;
    g.info.stageCount = 1;
    SpoilFragments(g);
  });
  CreateChanged(shop, "dynamic discard", [](Graphics& g) {
    g.rasterization.rasterizerDiscardEnable = VK_TRUE;
    g.MakeDynamic({VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE});
  });
  CreateChanged(shop, "colour pass", [&](Graphics& g) {
    g.info.renderPass = shop->Pass(false);
    Spoil(g.info.pDepthStencilState, g.rendering.pColorAttachmentFormats);
  });
  CreateChanged(shop, "depth pass", [&](Graphics& g) {
    g.info.renderPass = shop->Pass(true);
    Spoil(g.info.pColorBlendState, g.rendering.pColorAttachmentFormats);
  });
  CreateChanged(shop, "no formats", [](Graphics& g) {
    g.rendering = {VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO};
    Spoil(g.info.pDepthStencilState, g.info.pColorBlendState, g.rendering.pColorAttachmentFormats);
  });
  CreateChanged(shop, "no rendering", [](Graphics& g) {
    g.info.pNext = nullptr;
    Spoil(g.info.pDepthStencilState, g.info.pColorBlendState);
  });
  CreateChanged(shop, "mesh", [](Graphics& g) {
    g.stages[0].stage = VK_SHADER_STAGE_MESH_BIT_EXT;
    Spoil(g.info.pVertexInputState, g.info.pInputAssemblyState);
  });
  CreateChanged(shop, "dynamic", [](Graphics& g) {
    g.MakeDynamic({VK_DYNAMIC_STATE_VERTEX_INPUT_EXT, VK_DYNAMIC_STATE_VIEWPORT,
                   VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT, VK_DYNAMIC_STATE_COLOR_BLEND_ENABLE_EXT,
                   VK_DYNAMIC_STATE_COLOR_BLEND_EQUATION_EXT, VK_DYNAMIC_STATE_COLOR_WRITE_MASK_EXT,
                   VK_DYNAMIC_STATE_SAMPLE_MASK_EXT});
    Spoil(g.info.pVertexInputState, g.view.pViewports, g.view.pScissors, g.blend.pAttachments,
          g.multisample.pSampleMask);
  });
  LinkFourLibraries(shop, true);
  VkPipeline discarding = CreatePart(shop, "library", 1 | 2, {}, [](Graphics& g) {
    g.rasterization.rasterizerDiscardEnable = VK_TRUE;
    SpoilFragments(g);
  });
  CreatePart(shop, "linked discard", 4 | 8, {discarding}, [](Graphics& g) {
    g.info.stageCount = 0;
    SpoilFragments(g);
  });
}

void Flags(Workshop* shop) {
  const std::string code = Workshop::Code("tuned.comp");
  std::array<VkComputePipelineCreateInfo, 3> infos;
  infos.fill(shop->Compute(code));
  infos[0].flags = VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
  infos[1].flags = infos[0].flags | VK_PIPELINE_CREATE_ALLOW_DERIVATIVES_BIT;
  std::array<VkPipeline, 3> pipelines{};
  Expect(vkCreateComputePipelines(shop->device, VK_NULL_HANDLE, 3, infos.data(), nullptr,
                                  pipelines.data()),
         VK_PIPELINE_COMPILE_REQUIRED);
  if (pipelines[0] != VK_NULL_HANDLE || pipelines[1] == VK_NULL_HANDLE || infos[2].flags != 0) {
    std::exit(1);
  }
  shop->Keep(pipelines[1], "cached");
  shop->Keep(pipelines[2], "compiled");

  // These are in read-only memory.
  struct Link {
    uint32_t type;
    const void* next;
    uint64_t value;
  };
  static constexpr Link kFlags2 = {1000470005, nullptr, VK_PIPELINE_CREATE_DISPATCH_BASE_BIT};
  static constexpr Link kUnknown = {1000999000, &kFlags2, 0};
  VkComputePipelineCreateInfo info = infos[0];
  info.pNext = &kUnknown;
  shop->Create(info, "flags2");
}

void Rays(Workshop* shop) {
  const auto create =
      shop->Load<PFN_vkCreateRayTracingPipelinesKHR>("vkCreateRayTracingPipelinesKHR");
  const auto join = shop->Load<PFN_vkDeferredOperationJoinKHR>("vkDeferredOperationJoinKHR");
  const auto result =
      shop->Load<PFN_vkGetDeferredOperationResultKHR>("vkGetDeferredOperationResultKHR");
  VkPipelineShaderStageCreateInfo stage =
      shop->Stage(VK_SHADER_STAGE_MISS_BIT_KHR, Workshop::Code("plain.frag"));
  VkRayTracingPipelineCreateInfoKHR info = {
      .sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
      .flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR,
      .stageCount = 1,
      .pStages = &stage,
      .groupCount = 1,
      .maxPipelineRayRecursionDepth = 2};
  VkPipeline library = VK_NULL_HANDLE;
  Expect(create(shop->device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, nullptr, &library));
  shop->Keep(library, "misses");

  const VkPipelineLibraryCreateInfoKHR linked = {VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR,
                                                 nullptr, 1, &library};
  stage.stage = VK_SHADER_STAGE_RAYGEN_BIT_KHR;
  info.flags = 0;
  info.pLibraryInfo = &linked;
  VkPipeline pipeline = VK_NULL_HANDLE;
  VkDeferredOperationKHR operation = VK_NULL_HANDLE;
  Spoil(pipeline, operation);
  Expect(create(shop->device, operation, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
         VK_OPERATION_DEFERRED_KHR);
  Expect(result(shop->device, operation), VK_NOT_READY);
  Expect(join(shop->device, operation), VK_THREAD_DONE_KHR);
  Expect(result(shop->device, operation));
  Expect(join(shop->device, operation));
  shop->Keep(pipeline, "rays");
}

// 80 distinct modules of 1 MiB, as fast as it can, and one of 3 MiB.
void Burst(Workshop* shop) {
  std::string code = Workshop::Code("tuned.comp");
  code.resize(size_t{3} << 20);
  shop->Create(shop->Compute(code), "too large");
  code.resize(size_t{1} << 20);
  for (char i = 0; i < 80; ++i) {
    code.back() = i;
    shop->Create(shop->Compute(code), "large");
  }
}

// Makes the file "waiting", and goes on once that is gone.
void Wait(Workshop* /*shop*/) {
  std::ofstream("waiting").close();
  while (access("waiting", F_OK) == 0) usleep(10'000);
}

}  // namespace
}  // namespace pipeline_cases

int main(int argc, char** argv) {
  namespace cases = pipeline_cases;
  const std::map<std::string, void (*)(cases::Workshop*)> all = {
      {"ordinary", cases::Ordinary}, {"garbage", cases::Garbage}, {"flags", cases::Flags},
      {"rays", cases::Rays},         {"burst", cases::Burst},     {"wait", cases::Wait}};
  cases::Workshop shop;
  for (int i = 1; i < argc; ++i) all.at(argv[i])(&shop);
}
