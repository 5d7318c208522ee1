#include "agent/collector/memory/calls.h"

#include <optional>

#include "agent/collector/memory/protocol.h"
#include "common/clock.h"

namespace warpline::collector {
namespace {

constexpr auto kMemoryCallIds = std::to_array<CUpti_CallbackId>({
    CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2,
    CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2,
    CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged,
    CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2,
    CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc,
    CUPTI_DRIVER_TRACE_CBID_cuMemHostRegister_v2,
    CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync,
    CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync,
    CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuArrayCreate_v2,
    CUPTI_DRIVER_TRACE_CBID_cuArray3DCreate_v2,
    CUPTI_DRIVER_TRACE_CBID_cuMipmappedArrayCreate,
    CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain,
    CUPTI_DRIVER_TRACE_CBID_cuMemCreate,
    CUPTI_DRIVER_TRACE_CBID_cuMemRetainAllocationHandle,
    CUPTI_DRIVER_TRACE_CBID_cuMemRelease,
    CUPTI_DRIVER_TRACE_CBID_cuMemMap,
    CUPTI_DRIVER_TRACE_CBID_cuMemUnmap,
});

template <typename Params>
const Params& ParamsOf(const CUpti_CallbackData& call) {
  return *static_cast<const Params*>(call.functionParams);
}

template <typename Params>
wire::FailedAllocation Asked(const CUpti_CallbackData& call, CUpti_ActivityMemoryKind kind) {
  return {.memory_kind = static_cast<uint8_t>(kind), .bytes = ParamsOf<Params>(call).bytesize};
}

template <typename Params>
wire::FailedAllocation AskedOfPool(const CUpti_CallbackData& call) {
  wire::FailedAllocation asked = Asked<Params>(call, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
  asked.is_pooled = 1;
  return asked;
}

bool IsOnHost(const CUmemAllocationProp& place) {
  return place.location.type != CU_MEM_LOCATION_TYPE_DEVICE;
}

// Nothing for a call that allocates nothing.
std::optional<wire::FailedAllocation> RequestOf(CUpti_CallbackId id,
                                                const CUpti_CallbackData& call) {
  constexpr auto kDevice = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  constexpr auto kPinned = CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2:
      return Asked<cuMemAlloc_v2_params>(call, kDevice);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged:
      return Asked<cuMemAllocManaged_params>(call, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2:
      return Asked<cuMemAllocHost_v2_params>(call, kPinned);
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc:
      return Asked<cuMemHostAlloc_params>(call, kPinned);
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostRegister_v2:
      return Asked<cuMemHostRegister_v2_params>(call, kPinned);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync:
      return AskedOfPool<cuMemAllocAsync_params>(call);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz:
      return AskedOfPool<cuMemAllocAsync_ptsz_params>(call);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync:
      return AskedOfPool<cuMemAllocFromPoolAsync_params>(call);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz:
      return AskedOfPool<cuMemAllocFromPoolAsync_ptsz_params>(call);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2: {
      const auto& params = ParamsOf<cuMemAllocPitch_v2_params>(call);
      return {{.memory_kind = kDevice, .bytes = params.WidthInBytes * params.Height}};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemCreate: {
      const auto& params = ParamsOf<cuMemCreate_params>(call);
      return {{.memory_kind = static_cast<uint8_t>(IsOnHost(*params.prop) ? kPinned : kDevice),
               .is_virtual = 1,
               .bytes = params.size}};
    }
    // Only the driver knows an array's layout, and so its size.
    case CUPTI_DRIVER_TRACE_CBID_cuArrayCreate_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuArray3DCreate_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMipmappedArrayCreate:
      return {{.memory_kind = CUPTI_ACTIVITY_MEMORY_KIND_ARRAY}};
    // On a GPU that others have filled, a program fails here, before it has asked for anything.
    case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain:
      return {{.memory_kind = kDevice}};
    default:
      return std::nullopt;
  }
}

// The GPU that the call names, or else that of the calling thread's context.
uint32_t DeviceOfCall(const CuptiApi& cupti, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (id == CUPTI_DRIVER_TRACE_CBID_cuMemCreate) {
    const CUmemAllocationProp& place = *ParamsOf<cuMemCreate_params>(call).prop;
    return IsOnHost(place) ? wire::kNoDevice : place.location.id;
  }
  if (id == CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain) {
    return ParamsOf<cuDevicePrimaryCtxRetain_params>(call).dev;
  }
  uint32_t device = wire::kNoDevice;
  if (call.context != nullptr && cupti.GetDeviceId != nullptr) {
    cupti.GetDeviceId(call.context, &device);
  }
  return device;
}

// Once such a call has returned, another thread may be given the same handle or address.
std::optional<wire::VirtualMemory> StepAtEntry(CUpti_CallbackId id,
                                               const CUpti_CallbackData& call) {
  if (id == CUPTI_DRIVER_TRACE_CBID_cuMemRelease) {
    return {{.step = wire::VirtualStep::kRelease,
             .handle = ParamsOf<cuMemRelease_params>(call).handle}};
  }
  if (id != CUPTI_DRIVER_TRACE_CBID_cuMemUnmap) return std::nullopt;
  const auto& params = ParamsOf<cuMemUnmap_params>(call);
  return {{.step = wire::VirtualStep::kUnmap, .address = params.ptr, .bytes = params.size}};
}

std::optional<wire::VirtualMemory> StepAfterSuccess(const CuptiApi& cupti, CUpti_CallbackId id,
                                                    const CUpti_CallbackData& call) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemCreate: {
      const auto& params = ParamsOf<cuMemCreate_params>(call);
      return {{.step = wire::VirtualStep::kCreate,
               .handle = *params.handle,
               .bytes = params.size,
               .device = DeviceOfCall(cupti, id, call)}};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemRetainAllocationHandle:
      return {{.step = wire::VirtualStep::kRetain,
               .handle = *ParamsOf<cuMemRetainAllocationHandle_params>(call).handle}};
    case CUPTI_DRIVER_TRACE_CBID_cuMemMap: {
      const auto& params = ParamsOf<cuMemMap_params>(call);
      return {{.step = wire::VirtualStep::kMap,
               .handle = params.handle,
               .address = params.ptr,
               .bytes = params.size}};
    }
    default:
      return std::nullopt;
  }
}

template <typename Record>
void WriteStamped(std::optional<Record> record, const CUpti_CallbackData& call,
                  Translator* translator) {
  if (!record) return;
  record->time_ns = MonotonicNs();
  record->correlation = call.correlationId;
  translator->Write(*record);
}

}  // namespace

std::span<const CUpti_CallbackId> MemoryCallIds() { return kMemoryCallIds; }

void WriteMemoryCall(const CuptiApi& cupti, CUpti_CallbackId id, const CUpti_CallbackData& call,
                     Translator* translator) {
  if (call.callbackSite == CUPTI_API_ENTER) {
    return WriteStamped(StepAtEntry(id, call), call, translator);
  }
  const CUresult result = *static_cast<const CUresult*>(call.functionReturnValue);
  if (result == CUDA_SUCCESS) {
    WriteStamped(StepAfterSuccess(cupti, id, call), call, translator);
  } else if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    std::optional<wire::FailedAllocation> failure = RequestOf(id, call);
    if (failure) failure->device = DeviceOfCall(cupti, id, call);
    WriteStamped(failure, call, translator);
  }
}

}  // namespace warpline::collector
