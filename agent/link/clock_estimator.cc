#include "agent/link/clock_estimator.h"

#include <algorithm>
#include <cmath>

#include "common/clock.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxKeptExchanges = 256;
// Older bounds have grown too loose to matter.
constexpr int64_t kMaxExchangeAgeNs = 60 * kSecond;
// Over less, a change of estimate would stretch the events between two points noticeably.
constexpr int64_t kShortestSlopeNs = 200 * kMillisecond;

int64_t MostOffsetOf(const ClockExchange& one) { return one.received_ns - one.asked_ns; }
int64_t LeastOffsetOf(const ClockExchange& one) { return one.sent_ns - one.answered_ns; }

int64_t DriftOver(double drift, int64_t span_ns) {
  // Bounded, since a clock that jumped proves a drift of any size.
  constexpr double kMostNs = 1e17;
  return std::llround(std::ceil(std::min(drift * std::abs(static_cast<double>(span_ns)), kMostNs)));
}

// How fast the offset must have changed to be at least one's bound and at most the other's.
double DriftBetween(const ClockExchange& high, const ClockExchange& low) {
  const int64_t span_ns = std::max<int64_t>(1, std::abs(high.answered_ns - low.asked_ns));
  return static_cast<double>(LeastOffsetOf(high) - MostOffsetOf(low)) /
         static_cast<double>(span_ns);
}

}  // namespace

int64_t OffsetEstimate::ErrorOf(int64_t guess_ns) const {
  return std::max(most_ns - guess_ns, guess_ns - least_ns);
}

void ClockEstimator::Add(const ClockExchange& exchange) {
  while (!kept_.empty() &&
         (kept_.size() == kMaxKeptExchanges ||
          exchange.asked_ns - kept_.front().exchange.asked_ns > kMaxExchangeAgeNs)) {
    kept_.pop_front();
  }
  double proven = std::max(0.0, DriftBetween(exchange, exchange));
  for (const Kept& earlier : kept_) {
    proven = std::max({proven, DriftBetween(exchange, earlier.exchange),
                       DriftBetween(earlier.exchange, exchange)});
  }
  kept_.push_back({exchange, proven});
}

OffsetEstimate ClockEstimator::BoundsAt(int64_t at_ns) const {
  double drift = kAssumedMaxDrift;
  for (const Kept& kept : kept_) drift = std::max(drift, 2 * kept.proven_drift);
  int64_t least_ns = INT64_MIN;
  int64_t most_ns = INT64_MAX;
  for (const Kept& kept : kept_) {
    const ClockExchange& one = kept.exchange;
    least_ns = std::max(least_ns, LeastOffsetOf(one) - DriftOver(drift, at_ns - one.answered_ns));
    most_ns = std::min(most_ns, MostOffsetOf(one) + DriftOver(drift, at_ns - one.asked_ns));
  }
  return {at_ns, least_ns + (most_ns - least_ns) / 2, least_ns, most_ns, drift};
}

double ClockEstimator::MeasuredDrift() const {
  const OffsetEstimate first = BoundsAt(kept_.front().exchange.asked_ns);
  const OffsetEstimate last = BoundsAt(kept_.back().exchange.answered_ns);
  const int64_t change_ns = last.likely_ns - first.likely_ns;
  const int64_t error_ns = first.ErrorOf(first.likely_ns) + last.ErrorOf(last.likely_ns);
  if (std::abs(change_ns) <= error_ns) return 0;
  return static_cast<double>(change_ns) / static_cast<double>(last.at_ns - first.at_ns);
}

std::optional<OffsetEstimate> ClockEstimator::At(int64_t at_ns) const {
  if (kept_.empty()) return std::nullopt;
  OffsetEstimate estimate = BoundsAt(at_ns);
  const int64_t nearest_ns =
      std::clamp(at_ns, kept_.front().exchange.asked_ns, kept_.back().exchange.answered_ns);
  if (nearest_ns != at_ns) {
    const double drift = MeasuredDrift();
    const int64_t sign = (drift < 0) == (at_ns < nearest_ns) ? 1 : -1;
    const int64_t moved_ns = sign * DriftOver(std::abs(drift), at_ns - nearest_ns);
    estimate.likely_ns = std::clamp(estimate.likely_ns + moved_ns, estimate.least_ns,
                                    std::max(estimate.least_ns, estimate.most_ns));
  }
  return estimate;
}

OffsetSeries::Point OffsetSeries::Next(const OffsetEstimate& estimate) {
  const int64_t gap_ns = estimate.at_ns - last_ns_.value_or(estimate.at_ns);
  const bool too_close = last_ns_ && gap_ns < kShortestSlopeNs;
  const int64_t offset_ns = too_close ? last_.offset_ns : estimate.likely_ns;
  const Point own = {offset_ns, estimate.ErrorOf(offset_ns)};
  // A curve strays from its chord by at most its steepest slope times half the span.
  const int64_t error_ns =
      std::max(own.error_ns, last_.error_ns) + DriftOver(estimate.max_drift / 2, gap_ns);
  last_ns_ = estimate.at_ns;
  last_ = own;
  return {offset_ns, error_ns};
}

}  // namespace warpline::agent
