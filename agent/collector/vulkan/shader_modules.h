// Knows one device's shader modules, and sends the agent each distinct SPIR-V of the process once.
#pragma once

#include <array>

#include "agent/collector/layers/handle_map.h"
#include "agent/collector/vulkan/pipeline_facts.h"

namespace warpline::collector::vulkan {

class ShaderModules {
 public:
  ShaderModules() = default;
  ShaderModules(const ShaderModules&) = delete;
  ~ShaderModules() { modules_.Clear(); }

  void Add(VkShaderModule module, const VkShaderModuleCreateInfo& info);
  void Remove(VkShaderModule module) { modules_.Take(module); }
  void Name(uint64_t module, const char* name);

  // A pipeline that is made of the driver's binaries ignores its stages' code.
  void DescribeStage(const VkPipelineShaderStageCreateInfo& stage, bool ignores_code,
                     PipelineFacts* facts) const;

 private:
  struct Module {
    uint64_t hash = 0;
    uint32_t code_bytes = 0;
    std::array<char, wire::kMaxPipelineNameBytes + 1> name{};

    void SetName(const char* text);
  };

  static Module OfCode(const VkShaderModuleCreateInfo& info);
  static Module OfChain(const void* next);

  HandleMap<Module> modules_;
};

}  // namespace warpline::collector::vulkan
