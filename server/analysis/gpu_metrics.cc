#include "server/analysis/gpu_metrics.h"

#include <algorithm>
#include <cmath>

#include "common/gauges.h"
#include "common/text.h"
#include "common/units.h"
#include "server/trace/whereabouts.h"

namespace warpline::server {
namespace {

// A busy GPU touches its power limit now and then, and loses nothing by it.
constexpr double kLeastThrottledPercent = 10;

}  // namespace

std::optional<MetricSum> SumMetric(const Trace& trace, const Track& track, const Windows& windows) {
  MetricSum sum = {.track = &track};
  for (const Slice& slice : track.slices) {
    const int64_t time_ns = windows.OverlapNs(WindowOf(slice));
    if (time_ns == 0) continue;
    const double value = ReadingOf(slice);
    if (sum.count++ == 0) {
      sum.label = &trace.LabelOf(slice);
      sum.min = sum.max = value;
    }
    sum.min = std::min(sum.min, value);
    sum.max = std::max(sum.max, value);
    sum.covered_ns += time_ns;
    // In this form no finite readings overflow.
    const double weight = static_cast<double>(time_ns) / static_cast<double>(sum.covered_ns);
    sum.mean = std::clamp(sum.mean * (1 - weight) + value * weight, sum.min, sum.max);
  }
  return sum.count > 0 ? std::optional(sum) : std::nullopt;
}

size_t OrderOfGauge(const v1::Gauge& gauge) {
  const GaugeInfo* known = FindGauge(gauge.key());
  return known != nullptr ? static_cast<size_t>(known->id) : kGauges.size();
}

bool IsThrottleGauge(const v1::Gauge& gauge) {
  const GaugeInfo* known = FindGauge(gauge.key());
  return known != nullptr && IsThrottleReason(known->id);
}

GpuMetrics::GpuMetrics(const Trace* trace) : trace_(*trace), by_gpu_(trace->gpus.size() + 1) {
  for (const Track& track : trace_.tracks) {
    if (IsMetricTrack(track.description) && !track.slices.empty()) {
      by_gpu_[track.description.gpu()].push_back(&track);
    }
  }
}

std::optional<Throttling> GpuMetrics::ThrottlingOf(uint32_t gpu, const Windows& windows) const {
  Throttling longest;
  for (const Track* track : by_gpu_[gpu]) {
    const v1::Gauge& gauge = trace_.LabelOf(track->slices.front()).gauge();
    if (!IsThrottleGauge(gauge)) continue;
    const std::optional<MetricSum> sum = SumMetric(trace_, *track, windows);
    if (!sum) continue;
    const double percent = std::min(sum->mean, 100.0) * static_cast<double>(sum->covered_ns) /
                           static_cast<double>(windows.length_ns());
    if (percent <= longest.percent) continue;
    std::string reason = FindGauge(gauge.key())->title;
    reason.replace(0, 1, Lowercase(reason.substr(0, 1)));
    longest = {Format("{} for {:.0f}% of the time", reason, percent), percent};
  }
  if (longest.percent < kLeastThrottledPercent) return std::nullopt;
  if (const std::optional<double> clock = SmClockOf(gpu, windows)) {
    longest.text += Format(", with its SM clock at {}", FormatClock(*clock));
  }
  return longest;
}

std::optional<double> GpuMetrics::SmClockOf(uint32_t gpu, const Windows& windows) const {
  for (const Track* track : by_gpu_[gpu]) {
    if (trace_.LabelOf(track->slices.front()).gauge().key() != GaugeOf(GaugeId::kSmClock).key) {
      continue;
    }
    if (const std::optional<MetricSum> sum = SumMetric(trace_, *track, windows)) return sum->mean;
  }
  return std::nullopt;
}

std::string FormatClock(double hertz) {
  return FormatCount(std::llround(std::clamp(hertz / 1e6, 0.0, 1e9))) + " MHz";
}

}  // namespace warpline::server
