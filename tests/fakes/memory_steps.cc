#include "tests/fakes/memory_steps.h"

#include <unistd.h>

#include <fstream>

#include "tests/fakes/cuda_calls.h"
#include "tests/fakes/machine.h"
#include "tests/fakes/newest_records.h"

namespace warpline::fakes {
namespace {

using Bytes = const std::string&;

constexpr uint64_t kPoolAddress = 0x3'0200'0000;
constexpr uint64_t kPoolBytes = 32 << 20;
constexpr uint64_t kVirtualAddress = 0x7100'0000'0000;
constexpr uint64_t kVirtualBytes = 6 << 20;
constexpr uint64_t kManagedAddress = 0x7200'0000'0000;
constexpr CUmemGenericAllocationHandle kHandle = 0x5500;
constexpr CUmemAllocationProp kOnGpu = {.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};

void FailToAllocate(Bytes bytes) {
  const cuMemAlloc_v2_params params = {nullptr, std::stoull(bytes)};
  Call({CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, &params,
        CUDA_ERROR_OUT_OF_MEMORY});
}

void FailToPin(Bytes bytes) {
  const cuMemHostAlloc_params params = {nullptr, std::stoull(bytes)};
  Call({0, CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc, &params, CUDA_ERROR_OUT_OF_MEMORY});
}

void FailToStart(Bytes device) {
  const cuDevicePrimaryCtxRetain_params params = {nullptr, std::stoi(device)};
  Call({CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain,
        &params, CUDA_ERROR_OUT_OF_MEMORY});
}

// For the fake NVML.
void Hold(Bytes bytes) {
  std::ofstream(Setting("FAKE_PROCESSES"), std::ios::app)
      << "0 " << getpid() << " " << bytes << "\n";
}

void UsePool(CUpti_ActivityMemoryOperationType operation, Bytes bytes) {
  newest::MemoryRecord memory{.kind = CUPTI_ACTIVITY_KIND_MEMORY2};
  memory.memoryOperationType = operation;
  memory.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  memory.timestamp = Now();
  memory.address = kPoolAddress;
  memory.bytes = std::stoull(bytes);
  memory.memoryPoolConfig.memoryPoolType = CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL;
  memory.memoryPoolConfig.address = kPoolAddress;
  memory.memoryPoolConfig.pool.size = kPoolBytes;
  Emit(memory);
}

void TrimPool() {
  newest::PoolRecord pool{.kind = CUPTI_ACTIVITY_KIND_MEMORY_POOL};
  pool.memoryPoolOperationType = CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_TRIMMED;
  pool.memoryPoolType = CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL;
  pool.address = kPoolAddress;
  pool.timestamp = Now();
  Emit(pool);
}

void TellOfMapping(CUpti_ActivityMemoryOperationType operation) {
  // A call takes longer than the clocks can differ.
  usleep(1000);
  newest::MemoryRecord memory{.kind = CUPTI_ACTIVITY_KIND_MEMORY2};
  memory.memoryOperationType = operation;
  memory.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  memory.timestamp = Now();
  memory.address = kVirtualAddress;
  memory.bytes = kVirtualBytes;
  Emit(memory);
  usleep(1000);
}

// As most programs do, it keeps the mapping alone.
void MapVirtual() {
  CUmemGenericAllocationHandle handle = kHandle;
  const cuMemCreate_params create = {&handle, kVirtualBytes, &kOnGpu};
  Call({0, CUPTI_DRIVER_TRACE_CBID_cuMemCreate, &create});
  const cuMemMap_params map = {kVirtualAddress, kVirtualBytes, 0, handle};
  Call({0, CUPTI_DRIVER_TRACE_CBID_cuMemMap, &map});
  TellOfMapping(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION);
  const cuMemRelease_params release = {handle};
  Call({0, CUPTI_DRIVER_TRACE_CBID_cuMemRelease, &release});
}

void UnmapVirtual() {
  const cuMemUnmap_params unmap = {kVirtualAddress, kVirtualBytes};
  Call({0, CUPTI_DRIVER_TRACE_CBID_cuMemUnmap, &unmap});
  TellOfMapping(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
}

// The fields that CUPTI leaves undefined for a counter hold nonsense.
void Page(CUpti_ActivityUnifiedMemoryCounterKind counter, uint64_t value, uint32_t flags) {
  constexpr uint32_t kUndefined = 77;
  const bool to_gpu = counter == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
  const bool on_cpu = counter == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT;
  newest::PagingRecord record{.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER};
  record.counterKind = counter;
  record.value = value;
  record.start = Now();
  record.end = on_cpu ? 0 : record.start + 1000;
  record.address = kManagedAddress;
  record.srcId = to_gpu || on_cpu ? kUndefined : 0;
  record.dstId = to_gpu ? 0 : kUndefined;
  record.flags = flags;
  Emit(record);
}

void PageBothWays() {
  constexpr auto kToGpu = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
  Page(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, 3,
       CUPTI_ACTIVITY_UNIFIED_MEMORY_ACCESS_TYPE_READ);
  Page(kToGpu, 4096, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE);
  Page(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT, 0x40'1000, 0);
  Page(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, 8192,
       CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH);
  Page(kToGpu, 65536, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER);
}

}  // namespace

StepTable MemorySteps() {
  return {
      {"fail_to_allocate", FailToAllocate},
      {"fail_to_pin", FailToPin},
      {"fail_to_start", FailToStart},
      {"hold", Hold},
      {"from_pool",
       [](Bytes bytes) { UsePool(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, bytes); }},
      {"to_pool",
       [](Bytes bytes) { UsePool(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, bytes); }},
      {"trim_pool", [](Bytes) { TrimPool(); }},
      {"map_virtual", [](Bytes) { MapVirtual(); }},
      {"unmap_virtual", [](Bytes) { UnmapVirtual(); }},
      {"page", [](Bytes) { PageBothWays(); }},
  };
}

}  // namespace warpline::fakes
