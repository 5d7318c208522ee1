#include "server/analysis/compare/noise.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace warpline::server {
namespace {

// Standard deviations between processes, as shares of the value. docs/comparing.md has the
// recordings behind them.
constexpr double kGpuDeviation = 0.005;
constexpr double kFastHostDeviation = 0.026;
constexpr double kMeanHostDeviation = 0.15;
// Fewer steps than this need not hold an undisturbed one.
constexpr size_t kLeastSamples = 5;

// The expected deviation weighs as much as this many runs.
constexpr double kPriorRuns = 3;
constexpr double kDeviationsOfNoise = 2.5;
// A run further out than this many deviations counts as if it were there.
constexpr double kOutlierDeviations = 4;
constexpr double kDeviationsInMedianDistance = 1.4826;

double Square(double value) { return value * value; }

double Middle(std::vector<double> values) {
  if (values.empty()) return 0;
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// Hodges and Lehmann's: nearly as precise as the mean, and one bad run does not move it.
double CentreOf(std::span<const Figure> runs) {
  std::vector<double> pairs;
  for (size_t i = 0; i < runs.size(); ++i) {
    for (size_t j = i; j < runs.size(); ++j) pairs.push_back((runs[i].value + runs[j].value) / 2);
  }
  return Middle(std::move(pairs));
}

}  // namespace

Figure FastFigure(std::vector<double> samples, double host_share) {
  if (samples.empty()) return {};
  std::sort(samples.begin(), samples.end());
  const size_t rank = samples.size() / 100;
  const double value = samples[rank];
  const double host = samples.size() < kLeastSamples ? kMeanHostDeviation : kFastHostDeviation;
  // A value far from its neighbours would not come out the same again.
  const double sampling = (samples[std::min(rank + 2, samples.size() - 1)] - value) / 2;
  return {value, std::hypot(value * kGpuDeviation, value * host * host_share, sampling)};
}

Figure MeanFigure(std::span<const double> samples, double host_share) {
  return MeanFigure(samples, samples.size(), host_share);
}

Figure MeanFigure(std::span<const double> samples, size_t count, double host_share) {
  if (samples.empty()) return {};
  const auto steps = static_cast<double>(count);
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / steps;
  double squares = static_cast<double>(count - samples.size()) * Square(mean);
  for (const double sample : samples) squares += Square(sample - mean);
  const double sampling = count > 1 ? std::sqrt(squares / (steps - 1) / steps) : 0;

  const double busiest = mean * kMeanHostDeviation * host_share;
  double host = busiest;
  if (samples.size() == count && count >= kLeastSamples) {
    // Where the mean is close to the fastest step, nothing disturbed the host.
    const double least = *std::min_element(samples.begin(), samples.end());
    host = std::min(host, mean * kFastHostDeviation * host_share + mean - least);
  }
  return {mean, std::hypot(mean * kGpuDeviation, host, sampling),
          std::hypot(mean * kGpuDeviation, 2 * busiest, sampling)};
}

Shift ShiftBetween(std::span<const Figure> before, std::span<const Figure> after) {
  Shift shift = {.before = CentreOf(before), .after = CentreOf(after)};
  // Noise grows with the value. A slowdown must not widen the noise that it is judged by, so the
  // runs after it are scaled to the size of those before.
  const double after_scale = shift.before > 0 && shift.after > 0 ? shift.before / shift.after : 1;
  // Nor must a new stall: no run is expected to deviate more than the program before it can.
  double most = 0;
  for (const Figure& run : before) most = std::max({most, run.deviation, run.most_deviation});
  if (shift.before == 0) most = HUGE_VAL;
  double expected = 0;
  double degrees = 0;
  double weight = 0;
  std::vector<double> distances;
  const auto add = [&](std::span<const Figure> runs, double centre, double scale) {
    if (runs.empty()) return;
    for (const Figure& run : runs) {
      expected += Square(std::min(run.deviation * scale, most)) /
                  static_cast<double>(before.size() + after.size());
      if (runs.size() > 1) distances.push_back(std::abs(run.value - centre) * scale);
    }
    degrees += static_cast<double>(runs.size() - 1);
    weight += 1 / static_cast<double>(runs.size());
  };
  add(before, shift.before, 1);
  add(after, shift.after, after_scale);

  const double furthest =
      kOutlierDeviations *
      std::max(std::sqrt(expected), kDeviationsInMedianDistance * Middle(distances));
  double squares = kPriorRuns * expected;
  for (const double distance : distances) squares += Square(std::min(distance, furthest));
  shift.noise = kDeviationsOfNoise * std::sqrt(squares / (kPriorRuns + degrees) * weight);
  return shift;
}

}  // namespace warpline::server
