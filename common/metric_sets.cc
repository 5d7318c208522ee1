#include "common/metric_sets.h"

#include <algorithm>

namespace warpline {
namespace {

constexpr const char* kDuration = "gpu__time_duration.sum";

}  // namespace

std::vector<std::string> MetricsOfSet(std::string_view set) {
  if (set != "basic" && set != "full" && set != "roofline") return {};
  return {kDuration,
          "sm__cycles_elapsed.avg.per_second",
          "dram__cycles_elapsed.avg.per_second",
          "sm__throughput.avg.pct_of_peak_sustained_elapsed",
          "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
          "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
          "sm__warps_active.avg.pct_of_peak_sustained_active"};
}

std::string SetOf(const v1::CounterSpec& spec) {
  if (!spec.set().empty()) return spec.set();
  if (spec.deep()) return "full";
  return spec.metrics().empty() ? "basic" : "";
}

std::vector<std::string> MetricsOf(const v1::CounterSpec& spec) {
  std::vector<std::string> metrics = MetricsOfSet(SetOf(spec));
  if (metrics.empty()) metrics.emplace_back(kDuration);
  for (const std::string& metric : spec.metrics()) {
    if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  }
  return metrics;
}

bool SamplesSource(const v1::CounterSpec& spec) {
  return spec.has_source() ? spec.source() : SetOf(spec) == "full";
}

}  // namespace warpline
