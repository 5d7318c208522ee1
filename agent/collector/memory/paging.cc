#include "agent/collector/memory/paging.h"

#include <atomic>

#include "agent/collector/thread_state.h"

namespace warpline::collector::paging {
namespace {

constexpr auto kToGpu = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
constexpr auto kToHost = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
constexpr auto kBetweenGpus = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD;
constexpr auto kCpuFault = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT;
constexpr auto kGpuFault = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT;

// Not the driver's own count of thrashing, which misses pages that change sides once in a step.
constexpr std::array kPagingCounters = {kToGpu, kToHost, kBetweenGpus, kCpuFault, kGpuFault};

std::atomic<bool> counters_on;

bool EnableCounters(const CuptiApi& cupti) {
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
  if (result == CUPTI_SUCCESS) return counters_on = true;
  WriteNote("Unified memory's faults and migrations are missing: CUPTI answered %s.",
            cupti.Describe(result));
  return false;
}

}  // namespace

void Start(const CuptiApi& cupti, CUpti_SubscriberHandle subscriber, bool during_init) {
  if (during_init) {
    cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                         CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  } else if (counters_on || EnableCounters(cupti)) {
    WriteNote(
        "Unified memory's faults and migrations may be missing, because CUDA had started before "
        "the recording. To see them, record from the start, or between cudaProfilerStart and "
        "cudaProfilerStop.");
  }
}

void OnInitFinished(const CuptiApi& cupti) {
  if (!counters_on) EnableCounters(cupti);
}

void Stop(const CuptiApi& cupti) {
  if (counters_on.exchange(false))
    cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void Forget() { counters_on = false; }

std::optional<wire::Paging> Translate(const PagingRecord& record) {
  wire::Paging event = {.counter = static_cast<uint8_t>(record.counterKind),
                        .cupti_start_ns = static_cast<int64_t>(record.start),
                        .cupti_end_ns = static_cast<int64_t>(record.end),
                        .address = record.address,
                        .amount = record.value,
                        .device = record.srcId};
  switch (record.counterKind) {
    case kToGpu:
    case kBetweenGpus:
      event.device = record.dstId;
      [[fallthrough]];
    case kToHost:
      event.cause = static_cast<uint8_t>(record.flags);
      return event;
    case kGpuFault:
      return event;
    case kCpuFault:
      // Its value is the address of the instruction.
      event.amount = 1;
      event.cupti_end_ns = event.cupti_start_ns;
      event.device = wire::kNoDevice;
      return event;
    default:
      return std::nullopt;
  }
}

}  // namespace warpline::collector::paging
