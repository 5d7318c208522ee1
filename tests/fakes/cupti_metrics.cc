// The fake CUPTI's host API, and the calls that the counter probe makes. It lists a few metrics and
// those that FAKE_CUPTI_METRICS names, but accepts any well-formed name without "nonesuch".
//
// FAKE_CUPTI_COUNTERS  denied, busy, vgpu, failing, or no_pm for a GPU without PM sampling
// FAKE_CUPTI_BUSY      a file; the counters are busy while it exists
// FAKE_CUPTI_ON_GPU    the two above hold only while CUDA_VISIBLE_DEVICES starts with this
// FAKE_CUPTI_LACKS     base names to refuse, with commas between them
// FAKE_CUPTI_METRICS   more counters to list, with commas between them

#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "tests/fakes/cupti_profiler.h"
#include "tests/fakes/machine.h"

#if __has_include(<cupti_profiler_host.h>)
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>

struct CUpti_Profiler_Host_Object {  // NOLINT(readability-identifier-naming)
  std::vector<std::string> added;
  // As the real one is by a name that it refuses.
  bool spoilt = false;
  // The real one's lists grow with each call too.
  std::array<std::vector<std::string>, CUPTI_METRIC_TYPE__COUNT> base_names;
  std::list<std::string> texts;
  std::list<std::vector<const char*>> lists;

  const char** Keep(const std::vector<std::string>& strings, size_t* count) {
    std::vector<const char*>& list = lists.emplace_back();
    for (const std::string& text : strings) list.push_back(texts.emplace_back(text).c_str());
    *count = list.size();
    return list.data();
  }
};

namespace warpline::fakes {
namespace {

struct BaseMetric {
  const char* name;
  CUpti_MetricType type;
  const char* unit;
  const char* description;
};

constexpr auto kCounter = CUPTI_METRIC_TYPE_COUNTER;
constexpr auto kBaseMetrics = std::to_array<BaseMetric>({
    {"gpu__time_duration", kCounter, "nanosecond", "time that the work took"},
    {"dram__bytes", kCounter, "byte", "bytes moved to and from device memory"},
    {"dram__bytes_read", kCounter, "byte", "bytes read from device memory"},
    {"dram__bytes_write", kCounter, "byte", "bytes written to device memory"},
    {"c2c__fills", kCounter, "", "=fills, of Bytes\x1b[2J"},
    {"sm__cycles_elapsed", kCounter, "cycle", "cycles of a multiprocessor"},
    {"lts__t_sector_hit_rate", CUPTI_METRIC_TYPE_RATIO, "", "share of L2 lookups that hit"},
    {"sm__throughput", CUPTI_METRIC_TYPE_THROUGHPUT, "percent", "the busiest part of an SM"},
});
constexpr size_t kImageBytes = 64;
constexpr size_t kMetricsInPass = 16;

std::vector<std::string> SuffixesOf(CUpti_MetricType type) {
  if (type == CUPTI_METRIC_TYPE_RATIO) return {".max_rate", ".pct", ".ratio"};
  std::vector<std::string> suffixes;
  for (const std::string rollup : {".avg", ".max", ".min", ".sum"}) {
    suffixes.push_back(rollup + ".pct_of_peak_sustained_active");
    suffixes.push_back(rollup + ".pct_of_peak_sustained_elapsed");
    if (type != kCounter) continue;
    for (const char* rest :
         {"", ".peak_sustained", ".peak_sustained_active", ".peak_sustained_active.per_second",
          ".peak_sustained_elapsed", ".peak_sustained_elapsed.per_second", ".per_cycle_active",
          ".per_cycle_elapsed", ".per_second"}) {
      suffixes.push_back(rollup + rest);
    }
  }
  return suffixes;
}

// Like the real one, it also knows a base name that has no suffix.
std::optional<BaseMetric> LookUp(const std::string& name) {
  const std::string base = name.substr(0, name.find('.'));
  const std::string suffix = name.substr(base.size());
  const auto takes = [&](CUpti_MetricType type) {
    return std::ranges::count(SuffixesOf(type), suffix) > 0;
  };
  for (const BaseMetric& metric : kBaseMetrics) {
    if (base != metric.name) continue;
    return suffix.empty() || takes(metric.type) ? std::optional(metric) : std::nullopt;
  }
  if (Setting("FAKE_CUPTI_LACKS").find(base) != std::string::npos) return {};
  if (base.find("__") == std::string::npos || base.find("nonesuch") != std::string::npos) return {};
  if (takes(CUPTI_METRIC_TYPE_RATIO)) return BaseMetric{"", CUPTI_METRIC_TYPE_RATIO, "", "a ratio"};
  if (takes(kCounter)) return BaseMetric{"", kCounter, "", "a counter"};
  if (suffix.empty() && Setting("FAKE_CUPTI_METRICS").find(base) != std::string::npos) {
    return BaseMetric{"", kCounter, "", "a counter"};
  }
  return {};
}

void LogMetricsCall(const char* event) { Log(event, Setting("CUDA_VISIBLE_DEVICES")); }

std::string CounterTrouble() {
  if (!Setting("CUDA_VISIBLE_DEVICES").starts_with(Setting("FAKE_CUPTI_ON_GPU"))) return {};
  if (access(Setting("FAKE_CUPTI_BUSY").c_str(), F_OK) == 0) return "busy";
  return Setting("FAKE_CUPTI_COUNTERS");
}

CUptiResult FillAvailability(size_t device, size_t* size, uint8_t* image) {
  *size = kImageBytes;
  if (image == nullptr) return CUPTI_SUCCESS;
  const std::string trouble = CounterTrouble();
  if (trouble == "denied") return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  if (trouble == "busy" || IsBeingSampled(device)) return CUPTI_ERROR_HARDWARE_BUSY;
  if (trouble == "failing") return CUPTI_ERROR_UNKNOWN;
  std::memset(image, 1, kImageBytes);
  return CUPTI_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* /*params*/) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerDeviceSupported(CUpti_Profiler_DeviceSupported_Params* params) {
  constexpr auto kSupported = CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
  params->architecture = params->sli = params->confidentialCompute = params->cmp = kSupported;
  params->isSupported = params->vGpu =
      CounterTrouble() == "vgpu" ? CUPTI_PROFILER_CONFIGURATION_DISABLED : kSupported;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* params) {
  if (CounterTrouble() == "denied") return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  params->pChipName = "AD104";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerGetCounterAvailability(
    CUpti_Profiler_GetCounterAvailability_Params* params) {
  if (params->pCounterAvailabilityImage != nullptr) LogMetricsCall("GetCounterAvailability");
  return FillAvailability(0, &params->counterAvailabilityImageSize,
                          params->pCounterAvailabilityImage);
}

CUptiResult cuptiPmSamplingGetCounterAvailability(
    CUpti_PmSampling_GetCounterAvailability_Params* params) {
  if (params->structSize != CUpti_PmSampling_GetCounterAvailability_Params_STRUCT_SIZE) abort();
  if (CounterTrouble() == "no_pm") return CUPTI_ERROR_NOT_SUPPORTED;
  if (params->pCounterAvailabilityImage != nullptr) LogMetricsCall("PmGetCounterAvailability");
  return FillAvailability(params->deviceIndex, &params->counterAvailabilityImageSize,
                          params->pCounterAvailabilityImage);
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params* params) {
  if (params->structSize != CUpti_Profiler_Host_Initialize_Params_STRUCT_SIZE) abort();
  if (params->pChipName == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  LogMetricsCall("HostInitialize");
  params->pHostObject = new CUpti_Profiler_Host_Object;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params* params) {
  delete params->pHostObject;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetBaseMetrics(CUpti_Profiler_Host_GetBaseMetrics_Params* params) {
  if (params->structSize != CUpti_Profiler_Host_GetBaseMetrics_Params_STRUCT_SIZE) abort();
  std::vector<std::string>& names = params->pHostObject->base_names.at(params->metricType);
  for (const BaseMetric& metric : kBaseMetrics) {
    if (metric.type == params->metricType) names.emplace_back(metric.name);
  }
  std::istringstream more(params->metricType == kCounter ? Setting("FAKE_CUPTI_METRICS") : "");
  for (std::string name; std::getline(more, name, ',');) names.push_back(name);
  params->ppMetricNames = params->pHostObject->Keep(names, &params->numMetrics);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetSubMetrics(CUpti_Profiler_Host_GetSubMetrics_Params* params) {
  if (params->structSize != CUpti_Profiler_Host_GetSubMetrics_Params_STRUCT_SIZE) abort();
  if (!LookUp(params->pMetricName)) return CUPTI_ERROR_INVALID_METRIC_NAME;
  params->ppSubMetrics =
      params->pHostObject->Keep(SuffixesOf(params->metricType), &params->numOfSubmetrics);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetMetricProperties(
    CUpti_Profiler_Host_GetMetricProperties_Params* params) {
  const std::optional<BaseMetric> metric = LookUp(params->pMetricName);
  if (!metric) return CUPTI_ERROR_INVALID_METRIC_NAME;
  params->pDescription = metric->description;
  params->pHwUnit = "";
  params->pDimUnit = metric->unit;
  params->metricType = metric->type;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* params) {
  CUpti_Profiler_Host_Object& host = *params->pHostObject;
  for (size_t i = 0; i < params->numMetrics; ++i) {
    const std::string& name = host.added.emplace_back(params->ppMetricNames[i]);
    if (!LookUp(name) || name.find('.') == std::string::npos) host.spoilt = true;
  }
  return host.spoilt ? CUPTI_ERROR_INVALID_METRIC_NAME : CUPTI_SUCCESS;
}

// The image has a byte for each metric.
CUptiResult cuptiProfilerHostGetConfigImageSize(
    CUpti_Profiler_Host_GetConfigImageSize_Params* params) {
  params->configImageSize = params->pHostObject->added.size();
  return params->pHostObject->spoilt ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params* params) {
  if (params->pHostObject->spoilt) return CUPTI_ERROR_UNKNOWN;
  std::fill_n(params->pConfigImage, params->configImageSize, 1);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* params) {
  params->numOfPasses = (params->configImageSize + kMetricsInPass - 1) / kMetricsInPass;
  return CUPTI_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace warpline::fakes
#endif
