// The pipelines of the shaders beside this file.
#pragma once

#include <cstdint>

#include "tests/workloads/vulkan/gpu.h"

namespace vulkan_cases {

// The push constants of every shader.
struct Constants {
  // Left, top, width and height, as parts of the target.
  float area[4] = {0, 0, 1, 1};
  uint32_t seed = 0;
  // What a pixel or an invocation costs.
  uint32_t rounds = 0;
};

struct Pipeline {
  VkPipeline handle = nullptr;
  VkPipelineLayout layout = nullptr;
  // The vertices of a draw, or the invocations of a workgroup.
  uint32_t size = 0;
};

struct Material {
  const char* name = nullptr;
  // Null for dynamic rendering.
  VkRenderPass pass = nullptr;
  uint32_t subpass = 0;
  uint32_t variant = 0;
  // Of two triangles each.
  uint32_t strips = 1;
  bool slow_to_compile = false;
};

// A buffer that a compute pipeline can change.
struct Data : Buffer {
  VkDescriptorSet set = nullptr;
};

class Pipelines {
 public:
  explicit Pipelines(Gpu& gpu);

  Pipeline Graphics(const Material& material);
  Pipeline Compute(const char* name, uint32_t workgroup_size = 64);
  Data MakeData(uint32_t words = 1024, bool on_host = true);

 private:
  Pipeline Keep(VkPipeline handle, const char* name, uint32_t size);

  Gpu& gpu_;
  VkDescriptorSetLayout set_layout_;
  VkPipelineLayout layout_;
};

}  // namespace vulkan_cases
