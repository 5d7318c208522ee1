#include "server/analysis/diagnosis/memory/trend.h"

#include <algorithm>
#include <array>
#include <vector>

namespace warpline::server {
namespace {

// What never came back: at each step, the lowest level from there on.
std::vector<double> FloorUnderLevels(std::span<const double> levels) {
  std::vector<double> floor(levels.begin(), levels.end());
  for (size_t i = floor.size() - 1; i > 0; --i) floor[i - 1] = std::min(floor[i - 1], floor[i]);
  return floor;
}

// The floor under mere noise rises too, though by no more than the noise.
bool RisesAboveNoise(std::span<const double> levels, std::span<const double> floor) {
  constexpr double kRiseInNoises = 4;
  std::vector<double> excess(levels.size());
  for (size_t i = 0; i < levels.size(); ++i) excess[i] = levels[i] - floor[i];
  const auto upper_quartile = excess.begin() + std::ssize(excess) * 3 / 4;
  std::nth_element(excess.begin(), upper_quartile, excess.end());
  return floor.back() - floor.front() > kRiseInNoises * *upper_quartile;
}

// Memory may come in blocks that each last some steps, so a pause counts against it only if it is
// longer than those before.
bool RisesToTheEnd(std::span<const double> floor) {
  size_t last = 0;
  size_t longest_pause = 0;
  for (size_t i = 1; i < floor.size(); ++i) {
    if (floor[i] <= floor[i - 1]) continue;
    longest_pause = std::max(longest_pause, i - last);
    last = i;
  }
  return floor.size() - 1 - last <= longest_pause;
}

}  // namespace

std::optional<double> SustainedGrowthOf(std::span<const double> levels) {
  if (levels.size() < kLeastTrendLevels) return std::nullopt;
  const std::vector<double> floor = FloorUnderLevels(levels);
  if (!RisesAboveNoise(levels, floor) || !RisesToTheEnd(floor)) return std::nullopt;

  std::array<double, kLeastTrendRises> rates{};
  for (size_t quarter = 0; quarter < rates.size(); ++quarter) {
    const size_t first = (floor.size() - 1) * quarter / rates.size();
    const size_t last = (floor.size() - 1) * (quarter + 1) / rates.size();
    rates[quarter] = (floor[last] - floor[first]) / static_cast<double>(last - first);
  }
  const double latest = rates.back();
  std::sort(rates.begin(), rates.end());
  // The middle two are the measure, so that a one-off neither hides growth nor inflates it.
  if (rates[0] <= rates[1] / 4 || latest < rates[2] / 2) return std::nullopt;
  return (rates[1] + rates[2]) / 2;
}

double LargestRiseOf(std::span<const double> levels) {
  double lowest = levels.empty() ? 0 : levels.front();
  double rise = 0;
  for (const double level : levels) {
    lowest = std::min(lowest, level);
    rise = std::max(rise, level - lowest);
  }
  return rise;
}

}  // namespace warpline::server
