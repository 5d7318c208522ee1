#include "server/analysis/compare/frame_items.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "common/text.h"
#include "common/units.h"
#include "server/analysis/frames.h"

namespace warpline::server {
namespace {

constexpr size_t kPartsOfCapture = 10;
// Between two captures of a scene that never varies.
constexpr double kLeastFrameDeviation = 0.01;

// Of times in ascending order, of which there is at least one.
using FrameStatistic = double (*)(std::span<const int64_t> sorted);

double MeanOfFrames(std::span<const int64_t> sorted) {
  return std::accumulate(sorted.begin(), sorted.end(), 0.0) / static_cast<double>(sorted.size());
}

template <size_t kPercent>
double FramePercentile(std::span<const int64_t> sorted) {
  return static_cast<double>(PercentileOfFrames(sorted, kPercent));
}

// Neighbouring frames are alike, so their own spread would promise too much. What counts is how far
// the statistic differs between long parts of the capture.
Figure FigureOfFrames(std::vector<int64_t> times, FrameStatistic statistic) {
  const size_t parts = std::min(kPartsOfCapture, times.size());
  std::vector<double> values;
  for (size_t i = 0; i < parts; ++i) {
    const size_t first = i * times.size() / parts;
    const auto part = std::span(times).subspan(first, (i + 1) * times.size() / parts - first);
    std::sort(part.begin(), part.end());
    values.push_back(statistic(part));
  }
  const auto count = static_cast<double>(parts);
  const double centre = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double one : values) squares += (one - centre) * (one - centre);
  const double error = parts > 1 ? std::sqrt(squares / (count - 1) / count) : 0;

  std::sort(times.begin(), times.end());
  const double value = statistic(times);
  return {value, std::hypot(value * kLeastFrameDeviation, error)};
}

std::vector<const Track*> SwapChainsOf(const Trace& trace) {
  std::vector<const Track*> chains;
  for (const Track& track : trace.tracks) {
    if (track.description.kind() == v1::TRACK_KIND_FRAMES && !track.slices.empty()) {
      chains.push_back(&track);
    }
  }
  return chains;
}

const std::string& ApplicationOfChain(const Trace& trace, const Track& chain) {
  return trace.processes[chain.description.process()].name();
}

const Track& BusiestOfChains(const Trace& trace, const std::vector<const Track*>& chains) {
  // Windows' compositor is in every capture of the whole system.
  const auto weight = [&](const Track* chain) {
    return std::pair(Lowercase(ApplicationOfChain(trace, *chain)) != "dwm.exe",
                     chain->slices.size());
  };
  return **std::max_element(chains.begin(), chains.end(),
                            [&](auto* a, auto* b) { return weight(a) < weight(b); });
}

bool HasWorkOfGraphicsApi(const Trace& trace) {
  return std::any_of(trace.labels.begin(), trace.labels.end(), [](const v1::Label& label) {
    return label.kind() == v1::SLICE_KIND_RENDER_PASS ||
           (IsGpuWork(label.kind()) && label.has_graphics());
  });
}

// A recording from the program's start has its start-up in the first frame.
std::span<const Slice> ComparedFramesOf(const Trace& trace, const Track& chain) {
  constexpr size_t kLeastForWarmUp = 3;
  const bool skips = HasWorkOfGraphicsApi(trace) && chain.slices.size() >= kLeastForWarmUp;
  return std::span(chain.slices).subspan(skips ? 1 : 0);
}

}  // namespace

std::optional<TimedSteps> StepsOfRenderedFrames(const Trace& trace) {
  const std::vector<const Track*> chains = SwapChainsOf(trace);
  if (chains.empty() || !HasWorkOfGraphicsApi(trace)) return std::nullopt;
  TimedSteps steps;
  steps.range = "frame";
  for (const Slice& frame : ComparedFramesOf(trace, BusiestOfChains(trace, chains))) {
    steps.windows.push_back(WindowOf(frame));
    steps.times_ns.push_back(static_cast<double>(frame.duration_ns));
  }
  return steps;
}

bool MeasureFrames(const Trace& trace, Measurements* measured) {
  const std::vector<const Track*> chains = SwapChainsOf(trace);
  if (chains.empty()) return false;
  const Track& busiest = BusiestOfChains(trace, chains);

  std::vector<int64_t> times;
  std::vector<int64_t> gpu_times;
  std::vector<int64_t> cpu_times;
  for (const Slice& frame : ComparedFramesOf(trace, busiest)) {
    times.push_back(frame.duration_ns);
    if (const auto time_ns = GpuTimeOfFrame(frame)) gpu_times.push_back(*time_ns);
    if (const auto time_ns = CpuTimeOfFrame(frame)) cpu_times.push_back(*time_ns);
  }
  const Figure mean = FigureOfFrames(times, MeanOfFrames);
  if (mean.value <= 0) return false;

  // There is no fast step: the shortest frames are those that catch up after a stutter.
  measured->items[{v1::SUBJECT_MEAN_STEP, ""}] = {"", 1, mean, mean};
  const auto add = [&](const char* name, const std::vector<int64_t>& of, FrameStatistic statistic) {
    if (of.empty()) return;
    const Figure figure = FigureOfFrames(of, statistic);
    measured->items[{v1::SUBJECT_RANGE, name}] = {name, 1, figure, figure};
  };
  add("frame: median", times, FramePercentile<50>);
  add("frame: 99th percentile", times, FramePercentile<99>);
  add("frame: GPU busy", gpu_times, MeanOfFrames);
  add("frame: CPU busy", cpu_times, MeanOfFrames);

  measured->application = ApplicationOfChain(trace, busiest);
  measured->run.set_steps(times.size());
  measured->run.set_step_range("frame");
  measured->run.set_mean_step_ns(std::llround(mean.value));
  if (chains.size() > 1) {
    measured->omissions.push_back(Format("has {} swap chains, and only the busiest of {} is timed",
                                         FormatCount(chains.size()), measured->application));
  }
  return true;
}

}  // namespace warpline::server
