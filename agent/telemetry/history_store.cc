#include "agent/telemetry/history_store.h"

#include <algorithm>

#include "common/clock.h"
#include "common/history_limits.h"

namespace warpline::agent {
namespace {

constexpr auto kTierSeconds = std::to_array<int64_t>({1, 10, 60, 600, 3600});
// 36 minutes of the first tier, 6 hours of the second, and so on to 90 days.
constexpr int64_t kMostStepsInTier = 2160;
static_assert(kTierSeconds.back() * kSecond * kMostStepsInTier >= kMaxHistoryNs);

int64_t StepsFor(int64_t span, int64_t step) { return (span + step - 1) / step; }

}  // namespace

HistoryStore::HistoryStore(int64_t kept_ns, int64_t now_ns)
    : kept_ns_(std::min(kept_ns, kMaxHistoryNs)), began_ns_(now_ns) {
  for (const int64_t seconds : kTierSeconds) {
    const int64_t steps = StepsFor(kept_ns_, seconds * kSecond);
    // One more for the step that is under way.
    tiers_.push_back({seconds * kSecond, std::min(steps, kMostStepsInTier) + 1});
    if (steps <= kMostStepsInTier) break;
  }
}

void HistoryStore::Add(const ReadingBatch& batch) {
  for (const SampledGpu& gpu : batch.gpus) devices_[gpu.gpu.id()].description = gpu;
  for (const Reading& reading : batch.readings) {
    std::vector<SeriesRing>& rings = devices_[reading.gpu].gauges[reading.gauge];
    if (rings.empty()) {
      for (const Tier& tier : tiers_) rings.emplace_back(tier.step_ns, tier.steps);
    }
    for (SeriesRing& ring : rings) ring.Add(reading.start_ns, reading.end_ns(), reading.value);
  }
}

int64_t HistoryStore::MostPoints(uint32_t wanted) const {
  // A quarter of the room is left for names and notes.
  constexpr size_t kPointsInMessage = kMaxHistoryBytes * 3 / 4 / (3 * sizeof(float));
  size_t series = 1;
  for (const auto& [number, device] : devices_) series += device.gauges.size();
  return static_cast<int64_t>(std::min<size_t>(
      {wanted > 0 ? wanted : kDefaultHistoryPoints, kMaxHistoryPoints, kPointsInMessage / series}));
}

v1::HostHistory HistoryStore::Read(const v1::GetHostHistoryRequest& request, int64_t now_ns,
                                   int64_t unix_now_ns) const {
  // The step that is under way counts as a whole one.
  const int64_t all_ns = (now_ns / kSecond + 1) * kSecond - began_ns_;
  const int64_t span_ns = std::min(request.span_ns() > 0 ? request.span_ns() : all_ns, kept_ns_);
  size_t tier = 0;
  while (StepsFor(span_ns, tiers_[tier].step_ns) >= tiers_[tier].steps) ++tier;
  const int64_t steps = StepsFor(span_ns, tiers_[tier].step_ns);
  const int64_t steps_in_point = StepsFor(steps, MostPoints(request.points()));
  const int64_t points = StepsFor(steps, steps_in_point);
  // Points keep their bounds from one reading to the next, so that a chart does not shimmer. A
  // single one would then cover only a part of the span.
  const int64_t end = now_ns / tiers_[tier].step_ns + 1;
  const int64_t aligned_end = points > 1 ? StepsFor(end, steps_in_point) * steps_in_point : end;
  const int64_t first = aligned_end - points * steps_in_point;

  v1::HostHistory history;
  history.set_enabled(true);
  history.set_kept_ns(kept_ns_);
  history.set_step_ns(steps_in_point * tiers_[tier].step_ns);
  history.set_start_unix_ns(first * tiers_[tier].step_ns + unix_now_ns - now_ns);
  for (const auto& [number, device] : devices_) {
    v1::GpuHistory* gpu = history.add_gpus();
    *gpu->mutable_gpu() = device.description.gpu;
    for (const auto& [gauge, rings] : device.gauges) {
      const Extent whole = rings[tier].Read(first, end);
      if (whole.seconds == 0 || (IsThrottleReason(gauge) && whole.max == 0)) continue;
      v1::Series* series = gpu->add_series();
      series->set_title(GaugeOf(gauge).title);
      *series->mutable_gauge() = device.description.Describe(gauge);
      for (int64_t step = first; step < aligned_end; step += steps_in_point) {
        const Extent point = rings[tier].Read(step, step + steps_in_point);
        series->add_mean(point.mean);
        series->add_min(point.min);
        series->add_max(point.max);
      }
    }
  }
  return history;
}

}  // namespace warpline::agent
