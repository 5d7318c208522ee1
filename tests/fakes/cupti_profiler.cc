// The fake CUPTI's range profiler and PC sampling. Where the real one would misattribute a launch
// or refuse a second user, it aborts.
//
// A launch lasts a microsecond for each of its blocks in x. A metric whose name holds "nan" is NaN,
// and any other is 50. Of a kernel's 1,500 instructions, each has one sample but the second, which
// has 5,000; they are on lines 1, 2 and 3 in turn.
//
// FAKE_CUPTI_SOURCE  the file that those lines are in
// FAKE_CUPTI_START   "busy": the first two starts fail as busy. "denied": all fail

#include "tests/fakes/cupti_profiler.h"

#include <fstream>

#include "common/clock.h"
#include "tests/fakes/machine.h"

CUptiResult warpline::fakes::Log(const std::string& event, const std::string& detail) {
  std::ofstream(Setting("FAKE_CUPTI_LOG", "/dev/null"), std::ios::app)
      << std::to_string(MonotonicNs()) + " " + event + " " + detail + "\n";
  return CUPTI_SUCCESS;
}

#if __has_include(<cupti_range_profiler.h>)
#include <cupti_pcsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>

#include <atomic>
#include <cmath>
#include <cstring>

namespace warpline::fakes {
namespace {

constexpr size_t kInstructions = 1500;
constexpr uint64_t kDroppedSamples = 7;
constexpr auto kReasons = std::to_array<const char*>(
    {"smsp__pcsamp_sample_count", "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
     "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued"});

std::atomic<bool> taken;
std::atomic<bool> started;
bool pushed;
std::atomic<int> launches_seen;
const char* seen_name;
uint32_t seen_blocks;
size_t next_instruction = kInstructions;

CUptiResult Take(const char* event) {
  if (taken.exchange(true)) std::abort();
  return Log(event);
}

CUptiResult GiveBack() {
  started = taken = false;
  return Log("GiveBack");
}

CUptiResult Start() {
  static int attempts = 0;
  if (Setting("FAKE_CUPTI_START") == "denied") return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  if (Setting("FAKE_CUPTI_START") == "busy" && ++attempts <= 2) return CUPTI_ERROR_HARDWARE_BUSY;
  if (!taken || started.exchange(true)) std::abort();
  launches_seen = 0;
  pushed = false;
  return CUPTI_SUCCESS;
}

CUptiResult Stop() {
  if (!started.exchange(false) || launches_seen != 1) std::abort();
  next_instruction = 0;
  return CUPTI_SUCCESS;
}

}  // namespace

void ShowLaunchToProfiler(const char* name, uint32_t blocks) {
  if (!started) return;
  ++launches_seen;
  seen_name = name;
  seen_blocks = blocks;
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(readability-named-parameter)
extern "C" {

CUptiResult cuptiGetDeviceId(CUcontext, uint32_t* device) {
  *device = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params* params) {
  params->pRangeProfilerObject = reinterpret_cast<CUpti_RangeProfiler_Object*>(&taken);
  return Take("TakeCounters");
}
CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params*) { return GiveBack(); }
CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params*) { return Start(); }
CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params*) { return Stop(); }

CUptiResult cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params*) {
  pushed = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params*) {
  return pushed ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(
    CUpti_RangeProfiler_GetCounterDataSize_Params* params) {
  params->counterDataSize = 1;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params*) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params* params) {
  const bool replays = params->range == CUPTI_AutoRange && params->replayMode == CUPTI_KernelReplay;
  return replays ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params*) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(
    CUpti_RangeProfiler_GetCounterDataInfo_Params* params) {
  params->numTotalRanges = pushed || FAKE_CUDA_MAJOR >= 13 ? launches_seen.load() : 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(
    CUpti_Profiler_Host_EvaluateToGpuValues_Params* params) {
  for (size_t i = 0; i < params->numMetrics; ++i) {
    const std::string_view name = params->ppMetricNames[i];
    if (EvaluatePmSample(params->pCounterDataImage, params->rangeIndex, params->ppMetricNames[i],
                         &params->pMetricValues[i])) {
      continue;
    }
    const double other = name.find("nan") != std::string_view::npos ? NAN : 50;
    params->pMetricValues[i] = name == "gpu__time_duration.sum" ? 1000.0 * seen_blocks : other;
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams*) { return Take("TakeSampler"); }
CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams*) { return GiveBack(); }
CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams*) { return Start(); }
CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams*) { return Stop(); }

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams*) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* params) {
  *params->numStallReasons = kReasons.size();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* params) {
  for (uint32_t i = 0; i < kReasons.size(); ++i) {
    params->stallReasonIndex[i] = i;
    std::strncpy(params->stallReasons[i], kReasons[i], CUPTI_STALL_REASON_STRING_SIZE);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* params) {
  auto& data = *static_cast<CUpti_PCSamplingData*>(params->pcSamplingData);
  data.droppedSamples = next_instruction == 0 ? kDroppedSamples : 0;
  data.totalNumPcs = std::min(data.collectNumPcs, kInstructions - next_instruction);
  for (size_t i = 0; i < data.totalNumPcs; ++i, ++next_instruction) {
    CUpti_PCSamplingPCData& pc = data.pPcData[i];
    pc.cubinCrc = kModule.size();
    pc.pcOffset = next_instruction * 16;
    pc.functionName = const_cast<char*>(seen_name);
    pc.stallReasonCount = kReasons.size();
    for (uint32_t reason = 0; reason < kReasons.size(); ++reason) {
      pc.stallReason[reason] = {reason, next_instruction == 1 ? 5000U : 1U};
    }
  }
  data.remainingNumPcs = kInstructions - next_instruction;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* params) {
  params->cubinCrc = params->cubinSize;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams* params) {
  if (std::string_view(static_cast<const char*>(params->cubin), params->cubinSize) != kModule) {
    std::abort();
  }
  const std::string path = Setting("FAKE_CUPTI_SOURCE", "/nowhere/kernel.cu");
  params->dirName = strdup(path.substr(0, path.rfind('/')).c_str());
  params->fileName = strdup(path.substr(path.rfind('/') + 1).c_str());
  params->lineNumber = 1 + params->pcOffset / 16 % 3;
  return CUPTI_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-named-parameter)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace warpline::fakes
#else
void warpline::fakes::ShowLaunchToProfiler(const char*, uint32_t) {}
#endif
