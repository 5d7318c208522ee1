// The parts of CUPTI and of the driver that a counter run uses, opened at run time.
#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include "agent/collector/counters/heap_array.h"
#include "agent/collector/cupti_api.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WL_PROFILER_FUNCTIONS(X)             \
  X(GetDeviceId)                             \
  X(DeviceGetChipName)                       \
  X(ProfilerInitialize)                      \
  X(ProfilerGetCounterAvailability)          \
  X(ProfilerHostInitialize)                  \
  X(ProfilerHostDeinitialize)                \
  X(ProfilerHostGetMetricProperties)         \
  X(ProfilerHostConfigAddMetrics)            \
  X(ProfilerHostGetConfigImageSize)          \
  X(ProfilerHostGetConfigImage)              \
  X(ProfilerHostGetNumOfPasses)              \
  X(ProfilerHostEvaluateToGpuValues)         \
  X(RangeProfilerEnable)                     \
  X(RangeProfilerDisable)                    \
  X(RangeProfilerGetCounterDataSize)         \
  X(RangeProfilerCounterDataImageInitialize) \
  X(RangeProfilerSetConfig)                  \
  X(RangeProfilerStart)                      \
  X(RangeProfilerStop)                       \
  X(RangeProfilerPushRange)                  \
  X(RangeProfilerPopRange)                   \
  X(RangeProfilerDecodeData)                 \
  X(RangeProfilerGetCounterDataInfo)         \
  X(PCSamplingEnable)                        \
  X(PCSamplingDisable)                       \
  X(PCSamplingGetNumStallReasons)            \
  X(PCSamplingGetStallReasons)               \
  X(PCSamplingSetConfigurationAttribute)     \
  X(PCSamplingStart)                         \
  X(PCSamplingStop)                          \
  X(PCSamplingGetData)                       \
  X(GetCubinCrc)                             \
  X(GetSassToSourceCorrelation)

#define WL_DRIVER_FUNCTIONS(X) \
  X(CtxSetCurrent)             \
  X(CtxSynchronize) X(DeviceGetUuid) X(FuncGetAttribute) X(KernelGetFunction) X(StreamIsCapturing)

// A parameter struct of the profiler's, with its size set and then its inputs in their order.
#define WL_PARAMS(type, ...) \
  type { type##_STRUCT_SIZE, nullptr __VA_OPT__(, ) __VA_ARGS__ }

namespace warpline::collector {

struct ProfilerApi {
#define WL_DECLARE(name) decltype(&cupti##name) name = nullptr;
  WL_PROFILER_FUNCTIONS(WL_DECLARE)
#undef WL_DECLARE
#define WL_DECLARE(name) decltype(&cu##name) name = nullptr;
  WL_DRIVER_FUNCTIONS(WL_DECLARE)
#undef WL_DECLARE
  // NOLINTEND(bugprone-macro-parentheses)

  // On failure it writes a note that says why.
  bool Load(const CuptiApi* base);
  // Which counters this GPU, or its slice of one, has. It fails cleanly if they are busy.
  bool ReadAvailability(CUcontext context, HeapArray<uint8_t>* image) const;

  // Unless `result` is success, it becomes the thread's failure. `step` completes "could not".
  static bool Check(CUptiResult result, const char* step);
  static bool FailedAsBusy();
  static void ForgetFailure();
  // Writes it as a note, if there is one, and forgets it.
  void NoteFailure() const;

  const CuptiApi* cupti = nullptr;
};

// There is one CUPTI in a process.
extern ProfilerApi profiler;

}  // namespace warpline::collector
