#include "server/analysis/compare/pace.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/analysis/call_role.h"
#include "server/analysis/median.h"

namespace warpline::server {
namespace {

// The yardstick is read in the fastest steps, where the fast figure is.
constexpr size_t kPacedSteps = 5;
constexpr double kLeastLaunchesInStep = 20;
constexpr double kLeastIdleShare = 0.5;
constexpr double kLeastLaunchingShare = 0.1;
// This far outside the baseline's runs it is another host or another program.
constexpr double kMostPaceRatio = 1.25;
constexpr double kMostLaunchRatio = 1.25;
// Between processes, once the host's speed is taken out. docs/comparing.md has the recordings.
constexpr double kPacedDeviation = 0.02;

// A busy host slows Python more than it slows the driver, so a step goes with a power of the launch
// time. This much is known of the power before the baseline's runs are seen.
constexpr double kExpectedPower = 1.15;
constexpr double kPowerDeviation = 0.25;

bool IsWithin(double a, double b, double ratio) { return a <= ratio * b && b <= ratio * a; }

// The least-squares slope between the logarithms, drawn towards what is expected.
double PowerOfPace(const Runs& base) {
  double mean_x = 0;
  double mean_y = 0;
  for (const auto& run : base) {
    mean_x += std::log(run->pace.launch_ns) / static_cast<double>(base.size());
    mean_y += std::log(run->pace.step_ns) / static_cast<double>(base.size());
  }
  double squares = std::pow(kPacedDeviation / kPowerDeviation, 2);
  double products = kExpectedPower * squares;
  for (const auto& run : base) {
    const double x = std::log(run->pace.launch_ns) - mean_x;
    squares += x * x;
    products += x * (std::log(run->pace.step_ns) - mean_y);
  }
  return std::clamp(products / squares, kExpectedPower - 2 * kPowerDeviation,
                    kExpectedPower + 2 * kPowerDeviation);
}

std::shared_ptr<const Measurements> Rescaled(const Measurements& run, double factor) {
  auto paced = std::make_shared<Measurements>();
  for (const auto& [key, item] : run.items) {
    if (key.first == v1::SUBJECT_FAST_STEP) {
      const double value = run.pace.step_ns * factor;
      (paced->items[key] = item).fast = {value, value * kPacedDeviation};
    } else if (key.first == v1::SUBJECT_RANGE) {
      (paced->items[key] = item).fast.value *= 1 + item.host_share * (factor - 1);
    }
  }
  return paced;
}

}  // namespace

Pace PaceOf(const Trace& trace, const TimedSteps& steps) {
  if (steps.windows.size() < kPacedSteps || steps.host_share < kLeastIdleShare) return {};
  std::vector<size_t> order(steps.windows.size());
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(order.begin(), order.begin() + kPacedSteps, order.end(),
                    [&](size_t a, size_t b) { return steps.times_ns[a] < steps.times_ns[b]; });
  double steps_ns = 0;
  double calls_ns = 0;
  double calls = 0;
  for (size_t i = 0; i < kPacedSteps; ++i) {
    steps_ns += steps.times_ns[order[i]];
    for (const auto& [id, thread] : trace.links.threads()) {
      for (const auto& [work, call] : thread.LaunchesIn(steps.windows[order[i]])) {
        // A graph's launch takes as long as the graph is large.
        if (trace.KindOf(*work) != v1::SLICE_KIND_KERNEL ||
            RoleOfCall(trace.NameOf(*call)) != CallRole::kLaunch) {
          continue;
        }
        calls_ns += static_cast<double>(call->duration_ns);
        ++calls;
      }
    }
  }
  if (calls < kLeastLaunchesInStep * kPacedSteps || calls_ns < kLeastLaunchingShare * steps_ns) {
    return {};
  }
  return {calls_ns / calls, calls / kPacedSteps, steps_ns / kPacedSteps};
}

PacedRuns AtEqualPace(const Runs& base, const Runs& next) {
  std::vector<double> paces_ns;
  paces_ns.reserve(base.size());
  for (const auto& run : base) paces_ns.push_back(run->pace.launch_ns);
  std::sort(paces_ns.begin(), paces_ns.end());
  if (base.empty() || paces_ns.front() <= 0) return {};
  const double usual_ns = LowMedian(paces_ns);
  const double power = PowerOfPace(base);
  PacedRuns paced;
  for (const auto& [from, to] : {std::pair{&base, &paced.base}, {&next, &paced.next}}) {
    for (const auto& run : *from) {
      const Pace& pace = run->pace;
      const double nearest_ns = std::clamp(pace.launch_ns, paces_ns.front(), paces_ns.back());
      if (!IsWithin(pace.launch_ns, nearest_ns, kMostPaceRatio) ||
          !IsWithin(pace.launches, base.front()->pace.launches, kMostLaunchRatio)) {
        return {};
      }
      to->push_back(Rescaled(*run, std::pow(usual_ns / pace.launch_ns, power)));
    }
  }
  return paced;
}

}  // namespace warpline::server
