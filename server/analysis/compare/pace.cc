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
// Beyond these it is another host or another program, not the same one on another day.
constexpr double kMostPaceRatio = 1.25;
constexpr double kMostLaunchRatio = 1.25;
// Between processes, once the host's speed is taken out. docs/comparing.md has the recordings.
constexpr double kPacedDeviation = 0.02;

bool IsWithin(double a, double b, double ratio) { return a <= ratio * b && b <= ratio * a; }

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
  if (base.empty()) return {};
  std::vector<double> paces_ns;
  paces_ns.reserve(base.size());
  for (const auto& run : base) paces_ns.push_back(run->pace.launch_ns);
  const double usual_ns = LowMedian(std::move(paces_ns));
  PacedRuns paced;
  for (const auto& [from, to] : {std::pair{&base, &paced.base}, {&next, &paced.next}}) {
    for (const auto& run : *from) {
      const Pace& pace = run->pace;
      if (pace.launch_ns <= 0 || !IsWithin(pace.launch_ns, usual_ns, kMostPaceRatio) ||
          !IsWithin(pace.launches, base.front()->pace.launches, kMostLaunchRatio)) {
        return {};
      }
      to->push_back(Rescaled(*run, usual_ns / pace.launch_ns));
    }
  }
  return paced;
}

}  // namespace warpline::server
