// The fake CUPTI's PM sampling. Like the real one, it keeps a GPU's counters from all others, and
// stamps its samples with the wall clock. Every share is gpu_state.h's `active`, and every rate is
// 1 GB/s for each percent of that.

#include <algorithm>
#include <string_view>

#include "agent/collector/socket_address.h"
#include "common/clock.h"
#include "tests/fakes/cupti_profiler.h"
#include "tests/fakes/gpu_state.h"

namespace warpline::fakes {
namespace {

constexpr std::string_view kPmMark = "PM samples";

struct PmSample {
  int64_t start_ns;
  int64_t end_ns;
  double active;
};

// Its samples follow it.
struct PmImage {
  std::array<char, 16> mark;
  size_t capacity;
  size_t count;
};

const PmSample& SampleOf(const uint8_t* image, size_t index) {
  return reinterpret_cast<const PmSample*>(image + sizeof(PmImage))[index];
}

std::string CountersName(size_t device) {
  const std::string visible = Setting("CUDA_VISIBLE_DEVICES");
  const bool only_second = visible.starts_with('1') || visible.starts_with("GPU-2");
  return "fake-counters-" + UuidOf(kGpus.at(only_second ? 1 : device));
}

}  // namespace

bool IsBeingSampled(size_t device) {
  const int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const bool held = wire::UseSocketName(probe, CountersName(device).c_str(), connect);
  close(probe);
  return held;
}

bool EvaluatePmSample(const uint8_t* image, size_t sample, const char* name, double* value) {
  if (image == nullptr || *image != kPmMark.front() ||
      !std::equal(kPmMark.begin(), kPmMark.end(), image)) {
    return false;
  }
  const bool is_rate = std::string_view(name).ends_with("per_second");
  *value = SampleOf(image, sample).active * (is_rate ? 1e9 : 1);
  return true;
}

}  // namespace warpline::fakes

#if __has_include(<cupti_pmsampling.h>)
#include <cupti_pmsampling.h>

struct CUpti_PmSampling_Object {  // NOLINT(readability-identifier-naming)
  size_t device;
  int counters;
  int64_t interval_ns = 0;
  // Of the last sample that was decoded.
  int64_t end_ns = 0;
  bool first = true;
};

// The agent declares these structures itself.
#define EXPECT_SIZE(name) \
  if (params->structSize != CUpti_PmSampling_##name##_Params_STRUCT_SIZE) abort()

namespace warpline::fakes {

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params* params) {
  EXPECT_SIZE(Enable);
  const int counters = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (!wire::UseSocketName(counters, CountersName(params->deviceIndex).c_str(), bind)) {
    close(counters);
    return CUPTI_ERROR_HARDWARE_BUSY;
  }
  params->pPmSamplingObject = new CUpti_PmSampling_Object{params->deviceIndex, counters};
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params* params) {
  EXPECT_SIZE(Disable);
  close(params->pPmSamplingObject->counters);
  delete params->pPmSamplingObject;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* params) {
  EXPECT_SIZE(SetConfig);
  params->pPmSamplingObject->interval_ns = static_cast<int64_t>(params->samplingInterval);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params* params) {
  EXPECT_SIZE(Start);
  params->pPmSamplingObject->end_ns = UnixNs();
  return Log("PmSamplingStart", std::to_string(params->pPmSamplingObject->device));
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params* params) {
  EXPECT_SIZE(Stop);
  return Log("PmSamplingStop", std::to_string(params->pPmSamplingObject->device));
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* params) {
  EXPECT_SIZE(GetCounterDataSize);
  params->counterDataSize = sizeof(PmImage) + params->maxSamples * sizeof(PmSample);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(
    CUpti_PmSampling_CounterDataImage_Initialize_Params* params) {
  EXPECT_SIZE(CounterDataImage_Initialize);
  auto* image = reinterpret_cast<PmImage*>(params->pCounterData);
  *image = {.capacity = (params->counterDataSize - sizeof(PmImage)) / sizeof(PmSample)};
  kPmMark.copy(image->mark.data(), kPmMark.size());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params* params) {
  EXPECT_SIZE(DecodeData);
  CUpti_PmSampling_Object& pm = *params->pPmSamplingObject;
  if (!pm.first && StateOf(pm.device, "overflow", 0) != 0) {
    params->overflow = 1;
    return CUPTI_ERROR_OUT_OF_MEMORY;
  }
  auto* image = reinterpret_cast<PmImage*>(params->pCounterDataImage);
  auto* samples = reinterpret_cast<PmSample*>(image + 1);
  const double active = StateOf(pm.device, "active", 0);
  const int64_t now_ns = UnixNs();
  const auto skew_ns = static_cast<int64_t>(StateOf(pm.device, "skew", 0) * kSecond);
  for (; pm.end_ns + pm.interval_ns <= now_ns; pm.end_ns += pm.interval_ns, pm.first = false) {
    // As with the real one, what does not fit is gone.
    if (image->count == image->capacity) continue;
    const int64_t start_ns = pm.end_ns + skew_ns;
    samples[image->count++] = {pm.first ? 0 : start_ns, start_ns + pm.interval_ns, active};
  }
  params->decodeStopReason = image->count == image->capacity
                                 ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                                 : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* params) {
  EXPECT_SIZE(GetCounterDataInfo);
  const auto* image = reinterpret_cast<const PmImage*>(params->pCounterDataImage);
  params->numTotalSamples = image->capacity;
  params->numPopulatedSamples = params->numCompletedSamples = image->count;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params* params) {
  EXPECT_SIZE(CounterData_GetSampleInfo);
  const PmSample& sample = SampleOf(params->pCounterDataImage, params->sampleIndex);
  params->startTimestamp = sample.start_ns;
  params->endTimestamp = sample.end_ns;
  return CUPTI_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace warpline::fakes
#endif
