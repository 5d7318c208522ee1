#include "agent/collector/memory/paging.h"

#include "agent/collector/thread_state.h"

namespace warpline::collector {
namespace {

constexpr auto kToGpu = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
constexpr auto kToHost = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
constexpr auto kBetweenGpus = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD;
constexpr auto kCpuFault = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT;
constexpr auto kGpuFault = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT;

// Not the driver's own count of thrashing, which misses pages that change sides once in a step.
constexpr std::array kPagingCounters = {kToGpu, kToHost, kBetweenGpus, kCpuFault, kGpuFault};

}  // namespace

void EnablePaging(const CuptiApi& cupti) {
  std::array<CUpti_ActivityUnifiedMemoryCounterConfig, kPagingCounters.size()> counters{};
  for (size_t i = 0; i < counters.size(); ++i) {
    counters[i] = {.scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
                   .kind = kPagingCounters[i],
                   .enable = 1};
  }
  CUptiResult result =
      cupti.ActivityConfigureUnifiedMemoryCounter != nullptr
          ? cupti.ActivityConfigureUnifiedMemoryCounter(counters.data(), counters.size())
          : CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
  if (result == CUPTI_SUCCESS) {
    result = cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  }
  if (result == CUPTI_SUCCESS) return;
  WriteNote("Unified memory's faults and migrations are missing: CUPTI answered %s.",
            cupti.Describe(result));
}

std::optional<wire::Paging> PagingOf(const PagingRecord& record) {
  wire::Paging paging = {.counter = static_cast<uint8_t>(record.counterKind),
                         .cupti_start_ns = static_cast<int64_t>(record.start),
                         .cupti_end_ns = static_cast<int64_t>(record.end),
                         .address = record.address,
                         .amount = record.value,
                         .device = record.srcId};
  switch (record.counterKind) {
    case kToGpu:
    case kBetweenGpus:
      paging.device = record.dstId;
      [[fallthrough]];
    case kToHost:
      paging.cause = static_cast<uint8_t>(record.flags);
      return paging;
    case kGpuFault:
      return paging;
    case kCpuFault:
      // Its value is the address of the instruction.
      paging.amount = 1;
      paging.cupti_end_ns = paging.cupti_start_ns;
      paging.device = wire::kNoDevice;
      return paging;
    default:
      return std::nullopt;
  }
}

}  // namespace warpline::collector
