// The part of CUPTI that the collector uses, opened at run time.
#pragma once

#include <cupti.h>
#include <dlfcn.h>

#include <array>

#include "agent/collector/cupti_version.h"

namespace warpline::collector {

// Record types as of CUDA 12.0. Every later version up to 13 only appends fields to them, so the
// fields that these name lie at the same offsets in each; a test holds that against the headers.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using MemsetRecord = CUpti_ActivityMemset4;
using MemoryRecord = CUpti_ActivityMemory3;
using PoolRecord = CUpti_ActivityMemoryPool2;
using PagingRecord = CUpti_ActivityUnifiedMemoryCounter2;
using DeviceRecord = CUpti_ActivityDevice4;

// CUpti_SubscriberParams, which the headers have only from CUDA 13.
struct SubscriberParams {
  size_t size = sizeof(SubscriberParams);
  const char* name = nullptr;
  char* other_name = nullptr;
  size_t other_name_size = 0;
};

struct CuptiApi {
  void* library = nullptr;
  uint32_t version = 0;

  decltype(&cuptiGetResultString) GetResultString = nullptr;
  decltype(&cuptiGetTimestamp) GetTimestamp = nullptr;
  decltype(&cuptiGetCallbackName) GetCallbackName = nullptr;
  decltype(&cuptiGetStreamIdEx) GetStreamIdEx = nullptr;
  decltype(&cuptiSubscribe) Subscribe = nullptr;
  decltype(&cuptiEnableCallback) EnableCallback = nullptr;
  decltype(&cuptiEnableDomain) EnableDomain = nullptr;
  decltype(&cuptiUnsubscribe) Unsubscribe = nullptr;
  decltype(&cuptiFinalize) Finalize = nullptr;
  decltype(&cuptiSetThreadIdType) SetThreadIdType = nullptr;
  decltype(&cuptiActivitySetAttribute) ActivitySetAttribute = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) ActivityRegisterCallbacks = nullptr;
  decltype(&cuptiActivityEnable) ActivityEnable = nullptr;
  decltype(&cuptiActivityDisable) ActivityDisable = nullptr;
  decltype(&cuptiActivityFlushAll) ActivityFlushAll = nullptr;
  decltype(&cuptiActivityGetNextRecord) ActivityGetNextRecord = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) ActivityGetNumDroppedRecords = nullptr;

  // Only `--trace memory` uses these, and does without.
  decltype(&cuptiGetDeviceId) GetDeviceId = nullptr;
  decltype(&cuptiActivityConfigureUnifiedMemoryCounter) ActivityConfigureUnifiedMemoryCounter =
      nullptr;

  // Null in older versions.
  CUptiResult (*SubscribeV2)(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*,
                             SubscriberParams*) = nullptr;
  CUptiResult (*ActivityEnableAndDump)(CUpti_ActivityKind) = nullptr;
  CUptiResult (*ActivityEnableRuntimeApi)(CUpti_CallbackId, uint8_t) = nullptr;
  CUptiResult (*ActivityEnableDriverApi)(CUpti_CallbackId, uint8_t) = nullptr;

  const char* Describe(CUptiResult result) const;
};

template <typename Function>
bool Bind(void* library, const char* name, Function* function) {
  *function = reinterpret_cast<Function>(dlsym(library, name));
  return *function != nullptr;
}

// Prefers the copy that the program has loaded, then one that it ships beside its CUDA runtime,
// then the host's: the file in `host_fd` unless that is negative, or else `host_copy`. On failure
// it writes a note that says why.
bool LoadCupti(const char* host_copy, int host_fd, CuptiApi* api);

// Whether the program has called cuInit.
bool DriverHasStarted();

}  // namespace warpline::collector
