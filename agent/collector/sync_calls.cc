#include "agent/collector/sync_calls.h"

#include "agent/collector/guest.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector {
namespace {

constexpr auto kSyncCallIds = std::to_array<CUpti_CallbackId>({
    CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize,
    CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize,
    CUPTI_DRIVER_TRACE_CBID_cuStreamWaitEvent,
    CUPTI_DRIVER_TRACE_CBID_cuStreamWaitEvent_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuEventRecord,
    CUPTI_DRIVER_TRACE_CBID_cuEventRecord_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuEventRecordWithFlags,
    CUPTI_DRIVER_TRACE_CBID_cuEventRecordWithFlags_ptsz,
});

template <typename Params>
void WriteSync(const CuptiApi& cupti, const CUpti_CallbackData& call, wire::SyncKind kind,
               bool per_thread_stream) {
  const auto& params = *static_cast<const Params*>(call.functionParams);
  wire::Sync record = {.kind = kind, .time_ns = MonotonicNs(), .correlation = call.correlationId};
  if constexpr (requires { params.hEvent; }) {
    record.event = reinterpret_cast<uintptr_t>(params.hEvent);
  }
  if constexpr (requires { params.hStream; }) {
    // A real stream may belong to another context than the current one; a default stream cannot.
    const bool is_default = params.hStream == nullptr || params.hStream == CU_STREAM_LEGACY ||
                            params.hStream == CU_STREAM_PER_THREAD;
    cupti.GetStreamIdEx(is_default ? call.context : nullptr, params.hStream,
                        static_cast<uint8_t>(per_thread_stream), &record.stream);
  }
  if (const ThreadScope thread; thread) thread->writer.Write(record);
}

}  // namespace

std::span<const CUpti_CallbackId> SyncCallIds() { return kSyncCallIds; }

void WriteSyncCall(const CuptiApi& cupti, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  using enum wire::SyncKind;
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize:
      return WriteSync<cuStreamSynchronize_params>(cupti, call, kStreamSync, false);
    case CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz:
      return WriteSync<cuStreamSynchronize_ptsz_params>(cupti, call, kStreamSync, true);
    case CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize:
      return WriteSync<cuEventSynchronize_params>(cupti, call, kEventSync, false);
    case CUPTI_DRIVER_TRACE_CBID_cuStreamWaitEvent:
      return WriteSync<cuStreamWaitEvent_params>(cupti, call, kStreamWait, false);
    case CUPTI_DRIVER_TRACE_CBID_cuStreamWaitEvent_ptsz:
      return WriteSync<cuStreamWaitEvent_ptsz_params>(cupti, call, kStreamWait, true);
    case CUPTI_DRIVER_TRACE_CBID_cuEventRecord:
      return WriteSync<cuEventRecord_params>(cupti, call, kEventRecord, false);
    case CUPTI_DRIVER_TRACE_CBID_cuEventRecord_ptsz:
      return WriteSync<cuEventRecord_ptsz_params>(cupti, call, kEventRecord, true);
    case CUPTI_DRIVER_TRACE_CBID_cuEventRecordWithFlags:
      return WriteSync<cuEventRecordWithFlags_params>(cupti, call, kEventRecord, false);
    case CUPTI_DRIVER_TRACE_CBID_cuEventRecordWithFlags_ptsz:
      return WriteSync<cuEventRecordWithFlags_ptsz_params>(cupti, call, kEventRecord, true);
    default:
      return;
  }
}

}  // namespace warpline::collector
