#include "agent/collector/vulkan/shader_modules.h"

#include <algorithm>

#include "agent/collector/guest.h"
#include "agent/collector/hash.h"
#include "agent/collector/layers/output.h"
#include "agent/collector/vulkan/chain.h"

namespace warpline::collector::vulkan {
namespace {

// Code leaves half of the shared memory to events.
constexpr size_t kBytesKeptFromShaders = wire::kBlockBytes * wire::kBlockCount / 2;

struct SentShaders {
  // Held while one code is sent. Other threads' events go between its pieces.
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  HandleMap<bool> hashes;
  size_t total_bytes = 0;
};

constinit SentShaders sent_shaders;
pthread_once_t sent_shaders_once = PTHREAD_ONCE_INIT;

// The agent counts the code that a pipeline names and that never came.
void SendShaderOnce(uint64_t hash, std::string_view code) {
  if (code.size() > wire::kMaxShaderBytes) return;
  pthread_once(&sent_shaders_once,
               [] { pthread_atfork(nullptr, nullptr, [] { sent_shaders = {}; }); });
  const Lock lock(&sent_shaders.mutex);
  if (sent_shaders.hashes.Get(hash) ||
      sent_shaders.total_bytes + code.size() > wire::kMaxShaderTotalBytes ||
      FreeSharedBytes() < kBytesKeptFromShaders + code.size()) {
    return;
  }
  wire::ShaderCode piece = {.hash = hash, .total_bytes = static_cast<uint32_t>(code.size())};
  for (; piece.offset < code.size(); piece.offset += kPieceBytes) {
    const size_t bytes = std::min<size_t>(kPieceBytes, code.size() - piece.offset);
    if (!Output().Write(piece, {code.data() + piece.offset, bytes})) return;
  }
  sent_shaders.total_bytes += code.size();
  sent_shaders.hashes.Put(hash, true);
}

void DescribeConstants(const VkSpecializationInfo& info, PipelineFacts* facts) {
  for (const VkSpecializationMapEntry& entry : std::span(info.pMapEntries, info.mapEntryCount)) {
    wire::ConstantFact constant = {.id = entry.constantID,
                                   .bytes = static_cast<uint32_t>(entry.size)};
    if (entry.size == 0 || entry.size > sizeof constant.bits ||
        entry.offset + entry.size > info.dataSize) {
      continue;
    }
    std::memcpy(&constant.bits, static_cast<const char*>(info.pData) + entry.offset, entry.size);
    facts->Add(wire::Fact::kConstant, constant);
  }
}

}  // namespace

void ShaderModules::Module::SetName(const char* text) {
  name = {};
  std::ranges::copy(BoundedText(text, wire::kMaxPipelineNameBytes), name.begin());
}

ShaderModules::Module ShaderModules::OfCode(const VkShaderModuleCreateInfo& info) {
  const std::string_view code(reinterpret_cast<const char*>(info.pCode), info.codeSize);
  const Module module = {HashText(code), static_cast<uint32_t>(code.size())};
  SendShaderOnce(module.hash, code);
  return module;
}

ShaderModules::Module ShaderModules::OfChain(const void* next) {
  Module module;
  const auto* code =
      FindInChain<VkShaderModuleCreateInfo>(next, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  const auto* id = FindInChain<VkPipelineShaderStageModuleIdentifierCreateInfoEXT>(
      next, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT);
  if (code != nullptr) {
    module = OfCode(*code);
  } else if (id != nullptr && id->identifierSize != 0) {
    module.hash = HashText({reinterpret_cast<const char*>(id->pIdentifier), id->identifierSize});
  }
  if (const auto* named = FindInChain<VkDebugUtilsObjectNameInfoEXT>(
          next, VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT)) {
    module.SetName(named->pObjectName);
  }
  return module;
}

void ShaderModules::Add(VkShaderModule module, const VkShaderModuleCreateInfo& info) {
  if (!modules_.Put(module, OfCode(info))) CountLoss(wire::kLossLayerMemory);
}

void ShaderModules::Name(uint64_t module, const char* name) {
  Module known = modules_.Get(module);
  if (known.hash == 0) return;
  known.SetName(name);
  modules_.Put(module, known);
}

void ShaderModules::DescribeStage(const VkPipelineShaderStageCreateInfo& stage, bool ignores_code,
                                  PipelineFacts* facts) const {
  const bool is_chained = stage.module == VK_NULL_HANDLE && !ignores_code;
  const Module module = is_chained ? OfChain(stage.pNext) : modules_.Get(stage.module);
  facts->Add(wire::Fact::kStage, wire::StageFact{module.hash, module.code_bytes, stage.stage},
             BoundedText(stage.pName, wire::kMaxPipelineNameBytes));
  if (module.name[0] != '\0') facts->AddText(wire::Fact::kModuleName, module.name.data());
  if (stage.pSpecializationInfo != nullptr) DescribeConstants(*stage.pSpecializationInfo, facts);
}

}  // namespace warpline::collector::vulkan
