#include "agent/host/metric_library.h"

#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <algorithm>
#include <array>

#include "agent/host/cupti_profiler.h"
#include "agent/host/profiler_params.h"
#include "agent/host/step_timer.h"
#include "common/metric_catalog.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr std::array<const char*, kMetricKinds> kKindNames = {"counter", "ratio", "throughput"};

std::string TextOrNothing(const char* text) { return text != nullptr ? ToUtf8(text) : ""; }

std::string ChipOfFirstGpu(const SharedLibrary& cupti) {
  if (StartCuda() != CUDA_SUCCESS) return {};
  CUpti_Profiler_Initialize_Params initialize = {CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  CUpti_Device_GetChipName_Params chip = {CUpti_Device_GetChipName_Params_STRUCT_SIZE};
  if (cupti.Call("cuptiProfilerInitialize", &initialize) != CUPTI_SUCCESS ||
      cupti.Call("cuptiDeviceGetChipName", &chip) != CUPTI_SUCCESS) {
    return {};
  }
  return TextOrNothing(chip.pChipName);
}

// The largest chip of each compute capability stands for its family.
std::string ChipOfArchitecture(const v1::Gpu& gpu) {
  for (const auto& [capability, chip] : {std::pair{70U, "GV100"},
                                         {75U, "TU102"},
                                         {80U, "GA100"},
                                         {86U, "GA102"},
                                         {89U, "AD102"},
                                         {90U, "GH100"},
                                         {100U, "GB100"},
                                         {120U, "GB202"}}) {
    if (gpu.compute_major() * 10U + gpu.compute_minor() == capability) return chip;
  }
  return {};
}

// A counter has dozens, which are made of the same few parts.
std::string SummarizeSuffixes(std::vector<std::string> suffixes) {
  constexpr size_t kMostShown = 8;
  std::ranges::stable_sort(suffixes, {}, &std::string::size);
  const size_t more = suffixes.size() - std::min(suffixes.size(), kMostShown);
  suffixes.resize(suffixes.size() - more);
  return Join(suffixes, " ") + (more > 0 ? Format(" and {} more", more) : "");
}

}  // namespace

Result<MetricLibrary> MetricLibrary::Open(const std::string& cupti_path, const v1::Gpu* gpu) {
  StepTimer timer;
  MetricLibrary library(cupti_path);
  library.chip_ = ChipOfFirstGpu(library.cupti_);
  if (library.chip_.empty() && gpu != nullptr) library.chip_ = ChipOfArchitecture(*gpu);
  if (library.chip_.empty()) {
    return Status(Code::kFailedPrecondition, "CUPTI does not name the GPU's chip");
  }
  RETURN_IF_ERROR(library.Initialize());
  timer.Done("opening the chip's metrics");
  return library;
}

Status MetricLibrary::Initialize() {
  HostInitializeParams params = {.chip = chip_.c_str()};
  const int result = cupti_.Call("cuptiProfilerHostInitialize", &params);
  if (result != CUPTI_SUCCESS) {
    return Error(Code::kFailedPrecondition,
                 "CUPTI has no list of the metrics of {} (error {}); it may be older than the GPU",
                 chip_, result);
  }
  host_ = params.host;
  // Only once: each further call repeats the names of those before it.
  for (int kind = 0; kind < kMetricKinds; ++kind) {
    BaseMetricsParams list = {.host = host_, .kind = kind};
    if (cupti_.Call("cuptiProfilerHostGetBaseMetrics", &list) != CUPTI_SUCCESS) continue;
    base_names_.insert(list.names, list.names + list.count);
  }
  return {};
}

std::optional<v1::MetricInfo> MetricLibrary::Properties(const std::string& name) const {
  MetricPropertiesParams params = {.host = host_, .name = name.c_str()};
  if (cupti_.Call("cuptiProfilerHostGetMetricProperties", &params) != CUPTI_SUCCESS) return {};
  v1::MetricInfo metric;
  metric.set_name(ToUtf8(name));
  metric.set_description(TextOrNothing(params.description));
  metric.set_unit(TextOrNothing(params.dimension));
  if (params.kind >= 0 && params.kind < kMetricKinds) metric.set_kind(kKindNames[params.kind]);
  return metric;
}

std::vector<std::string> MetricLibrary::Suffixes(const std::string& base) const {
  MetricPropertiesParams properties = {.host = host_, .name = base.c_str()};
  if (cupti_.Call("cuptiProfilerHostGetMetricProperties", &properties) != CUPTI_SUCCESS) return {};
  SubMetricsParams params = {.host = host_, .kind = properties.kind, .name = base.c_str()};
  if (cupti_.Call("cuptiProfilerHostGetSubMetrics", &params) != CUPTI_SUCCESS) return {};
  return {params.suffixes, params.suffixes + params.count};
}

v1::MetricCatalog MetricLibrary::List(const std::string& expand) const {
  v1::MetricCatalog catalog;
  catalog.set_chip(chip_);
  for (const std::string& name : base_names_) {
    v1::MetricInfo* metric = catalog.add_metrics();
    *metric = Properties(name).value_or(v1::MetricInfo());
    metric->set_name(ToUtf8(name));
  }
  if (const int found = FindMetric(catalog, expand); found >= 0) {
    v1::MetricInfo* metric = catalog.mutable_metrics(found);
    for (const std::string& suffix : Suffixes(metric->name())) metric->add_suffixes(ToUtf8(suffix));
  }
  return catalog;
}

Status MetricLibrary::Refuse(const std::string& name) const {
  const v1::MetricCatalog catalog = List(name);
  if (const int found = FindMetric(catalog, name); found >= 0) {
    const v1::MetricInfo& base = catalog.metrics(found);
    return Error(
        Code::kInvalidArgument, "{} {}; it takes {}; see `warpline metrics {}`", base.name(),
        name == base.name() ? "needs a suffix" : "has no suffix " + name.substr(base.name().size()),
        SummarizeSuffixes({base.suffixes().begin(), base.suffixes().end()}), base.name());
  }
  const std::vector<std::string> near = NearMetrics(catalog, name);
  return Error(Code::kInvalidArgument, "the GPU ({}) has no metric {}; {}", chip_, name,
               near.empty() ? "`warpline metrics WORD` searches those that it has"
                            : "the nearest that it has: " + Join(near, ", "));
}

Result<std::vector<v1::MetricInfo>> MetricLibrary::Describe(
    const std::vector<std::string>& names) const {
  std::vector<v1::MetricInfo> metrics;
  for (const std::string& name : names) {
    std::optional<v1::MetricInfo> metric = Properties(name);
    if (!metric || base_names_.contains(name)) return Refuse(name);
    metrics.push_back(*std::move(metric));
  }
  return metrics;
}

}  // namespace warpline::agent
