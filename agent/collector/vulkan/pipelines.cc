#include "agent/collector/vulkan/pipelines.h"

#include <algorithm>

#include "agent/collector/guest.h"
#include "agent/collector/layers/output.h"
#include "agent/collector/vulkan/executables.h"
#include "agent/collector/vulkan/graphics_state.h"
#include "agent/collector/vulkan/shader_modules.h"

namespace warpline::collector::vulkan {

// A library's is kept for the pipelines that link it.
struct PipelineDescription {
  PipelineFacts facts;
  GraphicsShape shape;
  // It and all its libraries were created with the flag that keeps them.
  bool has_statistics = true;
};

struct KnownPipeline {
  uint32_t number = 0;
  PipelineDescription* library = nullptr;
};

// One call that creates pipelines.
template <typename Info>
struct PipelineBatch {
  // As the driver gets them: the program's, or `copies`.
  std::span<const Info> infos;
  const VkPipeline* pipelines = nullptr;
  wire::PipelineCall call{};
  Vector<Info> copies;
  ChainEditor chains;
};
using RayTracingBatch = PipelineBatch<VkRayTracingPipelineCreateInfoKHR>;

struct Pipelines {
  ShaderModules modules;
  HandleMap<KnownPipeline> known;
  // By their deferred operations. Under the mutex, so that no thread learns that one has ended, and
  // frees its arguments, while another still reads them.
  HandleMap<RayTracingBatch*> deferred;
  pthread_mutex_t deferred_mutex = PTHREAD_MUTEX_INITIALIZER;
};

namespace {

// Descriptions leave a quarter of the shared memory to events.
constexpr size_t kBytesKeptFromPipelines = wire::kBlockBytes * wire::kBlockCount / 4;

std::atomic<uint32_t> last_pipeline_number;

void DescribeLibraries(const Device& device, const VkPipelineLibraryCreateInfoKHR* libraries,
                       PipelineDescription* description) {
  if (libraries == nullptr || libraries->libraryCount == 0) return;
  for (VkPipeline pipeline : std::span(libraries->pLibraries, libraries->libraryCount)) {
    const PipelineDescription* library = device.pipelines->known.Get(pipeline).library;
    if (library == nullptr) {
      // Nothing is read that it might have caused to be ignored.
      description->shape.Include({.stages = VK_SHADER_STAGE_MESH_BIT_EXT, .discards = true});
      description->has_statistics = false;
      continue;
    }
    description->facts.AddAll(library->facts);
    description->shape.Include(library->shape);
    description->has_statistics &= library->has_statistics;
  }
  description->facts.Add(wire::Fact::kLibraryCount, libraries->libraryCount);
}

void DescribeStages(const Device& device, std::span<const VkPipelineShaderStageCreateInfo> stages,
                    const void* next, PipelineFacts* facts) {
  const bool ignores_code = HasPipelineBinaries(next);
  for (const auto& stage : stages) {
    device.pipelines->modules.DescribeStage(stage, ignores_code, facts);
  }
}

wire::PipelineKind DescribePipeline(const Device& device, const VkGraphicsPipelineCreateInfo& info,
                                    PipelineDescription* description) {
  const auto* libraries = FindInChain<VkPipelineLibraryCreateInfoKHR>(
      info.pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
  const bool is_library =
      (CreateFlagsOf(info.pNext, info.flags) & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) != 0;
  const VkGraphicsPipelineLibraryFlagsEXT subsets =
      OwnSubsetsOf(info, is_library || (libraries != nullptr && libraries->libraryCount != 0));
  DescribeLibraries(device, libraries, description);
  DescribeStages(device, OwnStagesOf(info, subsets), info.pNext, &description->facts);
  DescribeGraphicsState(device, info, subsets, &description->shape, &description->facts);
  return wire::PipelineKind::kGraphics;
}

wire::PipelineKind DescribePipeline(const Device& device, const VkComputePipelineCreateInfo& info,
                                    PipelineDescription* description) {
  DescribeStages(device, {&info.stage, 1}, info.pNext, &description->facts);
  return wire::PipelineKind::kCompute;
}

wire::PipelineKind DescribePipeline(const Device& device,
                                    const VkRayTracingPipelineCreateInfoKHR& info,
                                    PipelineDescription* description) {
  PipelineFacts& facts = description->facts;
  DescribeStages(device, {info.pStages, info.stageCount}, info.pNext, &facts);
  DescribeLibraries(device, info.pLibraryInfo, description);
  facts.Add(wire::Fact::kRayTracing, info);
  if (const auto* dynamic = info.pDynamicState) {
    facts.AddEach(wire::Fact::kDynamicState, dynamic->pDynamicStates, dynamic->dynamicStateCount);
  }
  return wire::PipelineKind::kRayTracing;
}

void SendPipeline(wire::Pipeline record, const PipelineFacts& facts) {
  const std::string_view bytes = facts.bytes();
  record.description_bytes = bytes.size();
  record.is_cut = facts.is_cut();
  const bool has_room = FreeSharedBytes() >= kBytesKeptFromPipelines + bytes.size();
  Output output;
  wire::PipelinePart part = {.pipeline = record.pipeline};
  for (; has_room && part.offset < bytes.size(); part.offset += kPieceBytes) {
    const size_t size = std::min<size_t>(kPieceBytes, bytes.size() - part.offset);
    if (!output.Write(part, {bytes.data() + part.offset, size})) break;
  }
  output.Write(record);
}

template <typename Info>
void RecordPipeline(const Device& device, const Info& info, VkPipeline pipeline,
                    const wire::PipelineCall& call, bool may_ask_driver) {
  auto* description = New<PipelineDescription>();
  if (description == nullptr) return CountLoss(wire::kLossLayerMemory);
  const uint64_t flags = CreateFlagsOf(info.pNext, info.flags);
  const wire::Pipeline record = {.pipeline = ++last_pipeline_number,
                                 .call = call,
                                 .create_flags = flags,
                                 .kind = DescribePipeline(device, info, description)};
  const bool is_library = (flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) != 0;
  description->has_statistics &= (flags & VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR) != 0;
  if (device.tells_of_executables && description->has_statistics && !is_library && may_ask_driver) {
    DescribeExecutables(device, pipeline, &description->facts);
  }
  SendPipeline(record, description->facts);
  const bool is_known =
      device.pipelines->known.Put(pipeline, {record.pipeline, is_library ? description : nullptr});
  if (!is_known) CountLoss(wire::kLossLayerMemory);
  if (!is_known || !is_library) Delete(description);
}

template <typename Info>
void AskForStatistics(const Device& device, PipelineBatch<Info>* batch) {
  if (!device.tells_of_executables || batch->infos.empty() || !batch->copies.Append(batch->infos)) {
    return;
  }
  for (Info& copy : batch->copies) KeepStatistics(&copy.pNext, &copy.flags, &batch->chains);
  batch->infos = {batch->copies.data(), batch->copies.size()};
}

wire::PipelineCall EndPipelineCall(const TracedCall& call, VkResult result) {
  return {.start_ns = call.start_ns(),
          .end_ns = call.End(result),
          .correlation = call.captured() ? call.correlation() : 0,
          .thread = CachedThreadId()};
}

// A call may create some of its pipelines and fail at others, whose handles are then null.
template <typename Info>
void RecordBatch(const Device& device, PipelineBatch<Info>* batch, VkResult result) {
  // A validation layer that refuses the call leaves the handles unwritten.
  if (result == VK_ERROR_VALIDATION_FAILED_EXT) return;
  const size_t count = batch->infos.size();
  batch->call.pipelines_created =
      count - std::count(batch->pipelines, batch->pipelines + count, VK_NULL_HANDLE);
  for (size_t i = 0; i < count; ++i) {
    if (batch->pipelines[i] == VK_NULL_HANDLE) continue;
    RecordPipeline(device, batch->infos[i], batch->pipelines[i], batch->call, result >= 0);
  }
}

// No work that is captured can use what is created once the window has closed.
bool ArePipelinesWanted() { return !IsPastCapture(MonotonicNs()); }

template <typename Info, typename Create>
VkResult CreatePipelinesNow(const Device& device, const char* name, std::span<const Info> infos,
                            const VkPipeline* pipelines, Create create) {
  if (!ArePipelinesWanted()) return create(infos.data());
  PipelineBatch<Info> batch = {infos, pipelines};
  AskForStatistics(device, &batch);
  const TracedCall call(name);
  const VkResult result = create(batch.infos.data());
  batch.call = EndPipelineCall(call, result);
  RecordBatch(device, &batch, result);
  return result;
}

VkResult CreateGraphicsPipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                 const VkGraphicsPipelineCreateInfo* infos,
                                 const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  const Device& device = *DeviceOf(handle);
  const auto create = [&](const VkGraphicsPipelineCreateInfo* given) {
    return device.next.CreateGraphicsPipelines(handle, cache, count, given, allocator, pipelines);
  };
  return CreatePipelinesNow(device, "vkCreateGraphicsPipelines", std::span(infos, count), pipelines,
                            create);
}

VkResult CreateComputePipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                const VkComputePipelineCreateInfo* infos,
                                const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  const Device& device = *DeviceOf(handle);
  const auto create = [&](const VkComputePipelineCreateInfo* given) {
    return device.next.CreateComputePipelines(handle, cache, count, given, allocator, pipelines);
  };
  return CreatePipelinesNow(device, "vkCreateComputePipelines", std::span(infos, count), pipelines,
                            create);
}

// The driver may go on reading the create infos, and write the handles, until `operation` ends.
VkResult CreateRayTracingPipelines(VkDevice handle, VkDeferredOperationKHR operation,
                                   VkPipelineCache cache, uint32_t count,
                                   const VkRayTracingPipelineCreateInfoKHR* infos,
                                   const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  constexpr const char* kName = "vkCreateRayTracingPipelinesKHR";
  const Device& device = *DeviceOf(handle);
  const auto create = [&](const VkRayTracingPipelineCreateInfoKHR* given) {
    return device.next.CreateRayTracingPipelinesKHR(handle, operation, cache, count, given,
                                                    allocator, pipelines);
  };
  if (operation == VK_NULL_HANDLE) {
    return CreatePipelinesNow(device, kName, std::span(infos, count), pipelines, create);
  }
  HandleMap<RayTracingBatch*>& deferred = device.pipelines->deferred;
  Delete(deferred.Take(operation));
  if (!ArePipelinesWanted()) return create(infos);
  auto* batch = New<RayTracingBatch>(std::span(infos, count), pipelines);
  if (batch == nullptr || !deferred.Put(operation, batch)) {
    Delete(batch);
    CountLoss(wire::kLossLayerMemory, count);
    return create(infos);
  }
  AskForStatistics(device, batch);
  const TracedCall call(kName);
  const VkResult result = create(batch->infos.data());
  batch->call = EndPipelineCall(call, result);
  if (result == VK_OPERATION_DEFERRED_KHR) return result;
  RecordBatch(device, batch, result);
  Delete(deferred.Take(operation));
  return result;
}

// The program is about to learn that the operation has ended.
void RecordDeferredBatch(const Device& device, VkDeferredOperationKHR operation) {
  const Lock lock(&device.pipelines->deferred_mutex);
  RayTracingBatch* batch = device.pipelines->deferred.Take(operation);
  if (batch == nullptr) return;
  RecordBatch(device, batch, device.next.GetDeferredOperationResultKHR(device.handle, operation));
  Delete(batch);
}

VkResult JoinDeferredOperation(VkDevice handle, VkDeferredOperationKHR operation) {
  const Device& device = *DeviceOf(handle);
  const VkResult result = device.next.DeferredOperationJoinKHR(handle, operation);
  if (result == VK_SUCCESS) RecordDeferredBatch(device, operation);
  return result;
}

VkResult GetDeferredOperationResult(VkDevice handle, VkDeferredOperationKHR operation) {
  const Device& device = *DeviceOf(handle);
  const VkResult result = device.next.GetDeferredOperationResultKHR(handle, operation);
  if (result != VK_NOT_READY) RecordDeferredBatch(device, operation);
  return result;
}

uint32_t GetDeferredOperationMaxConcurrency(VkDevice handle, VkDeferredOperationKHR operation) {
  const Device& device = *DeviceOf(handle);
  const uint32_t threads = device.next.GetDeferredOperationMaxConcurrencyKHR(handle, operation);
  if (threads == 0) GetDeferredOperationResult(handle, operation);
  return threads;
}

void DestroyPipeline(VkDevice handle, VkPipeline pipeline, const VkAllocationCallbacks* allocator) {
  const Device& device = *DeviceOf(handle);
  Delete(device.pipelines->known.Take(pipeline).library);
  device.next.DestroyPipeline(handle, pipeline, allocator);
}

VkResult CreateShaderModule(VkDevice handle, const VkShaderModuleCreateInfo* info,
                            const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  const Device& device = *DeviceOf(handle);
  const TracedCall call("vkCreateShaderModule");
  const VkResult result = device.next.CreateShaderModule(handle, info, allocator, module);
  call.End(result);
  if (result == VK_SUCCESS && ArePipelinesWanted()) {
    device.pipelines->modules.Add(*module, *info);
  }
  return result;
}

void DestroyShaderModule(VkDevice handle, VkShaderModule module,
                         const VkAllocationCallbacks* allocator) {
  const Device& device = *DeviceOf(handle);
  device.pipelines->modules.Remove(module);
  device.next.DestroyShaderModule(handle, module, allocator);
}

}  // namespace

PFN_vkVoidFunction FindPipelineHook(const char* name) {
  WL_VULKAN_HOOK(CreateShaderModule, CreateShaderModule)
  WL_VULKAN_HOOK(DestroyShaderModule, DestroyShaderModule)
  WL_VULKAN_HOOK(CreateGraphicsPipelines, CreateGraphicsPipelines)
  WL_VULKAN_HOOK(CreateComputePipelines, CreateComputePipelines)
  WL_VULKAN_HOOK(CreateRayTracingPipelinesKHR, CreateRayTracingPipelines)
  WL_VULKAN_HOOK(DeferredOperationJoinKHR, JoinDeferredOperation)
  WL_VULKAN_HOOK(GetDeferredOperationResultKHR, GetDeferredOperationResult)
  WL_VULKAN_HOOK(GetDeferredOperationMaxConcurrencyKHR, GetDeferredOperationMaxConcurrency)
  WL_VULKAN_HOOK(DestroyPipeline, DestroyPipeline)
  return nullptr;
}

Pipelines* NewPipelines() { return New<Pipelines>(); }

void DeletePipelines(Pipelines* pipelines) {
  pipelines->known.ForEach([](const KnownPipeline& pipeline) { Delete(pipeline.library); });
  pipelines->known.Clear();
  pipelines->deferred.ForEach([](RayTracingBatch* batch) { Delete(batch); });
  pipelines->deferred.Clear();
  Delete(pipelines);
}

uint32_t NumberOfPipeline(const Device& device, VkPipeline pipeline) {
  return device.pipelines->known.Get(pipeline).number;
}

void NamePipeline(const Device& device, uint64_t pipeline, const char* name) {
  const uint32_t number = device.pipelines->known.Get(pipeline).number;
  if (number == 0) return;
  Output().Write(wire::PipelineName{.pipeline = number},
                 BoundedText(name, wire::kMaxPipelineNameBytes));
}

void NameShaderModule(const Device& device, uint64_t module, const char* name) {
  device.pipelines->modules.Name(module, name);
}

}  // namespace warpline::collector::vulkan
