#include "server/analysis/compare/frame_items.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "common/text.h"
#include "common/units.h"
#include "server/analysis/frames/frame_times.h"
#include "server/analysis/frames/series.h"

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

bool HasWorkOfGraphicsApi(const Trace& trace) {
  return std::any_of(trace.labels.begin(), trace.labels.end(), [](const v1::Label& label) {
    return label.kind() == v1::SLICE_KIND_RENDER_PASS ||
           (IsGpuWork(label.kind()) && label.has_graphics());
  });
}

// Without start-up, unless too few would be left.
std::span<const Slice> ComparedFramesOf(const FrameSeries& series) {
  const bool skips = series.frames().size() >= series.start_up_count + 2;
  return series.frames().subspan(skips ? series.start_up_count : 0);
}

}  // namespace

std::optional<TimedSteps> StepsOfRenderedFrames(const Trace& trace) {
  const std::optional<FrameSeries> series = MainFrameSeries(trace);
  if (!series || !HasWorkOfGraphicsApi(trace)) return std::nullopt;
  TimedSteps steps;
  steps.range = "frame";
  for (const Slice& frame : ComparedFramesOf(*series)) {
    steps.windows.push_back(WindowOf(frame));
    steps.times_ns.push_back(static_cast<double>(frame.duration_ns));
  }
  return steps;
}

bool MeasureFrames(const Trace& trace, Measurements* measured) {
  const std::optional<FrameSeries> series = MainFrameSeries(trace);
  if (!series) return false;

  std::vector<int64_t> times;
  std::vector<int64_t> gpu_times;
  std::vector<int64_t> cpu_times;
  for (const Slice& frame : ComparedFramesOf(*series)) {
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

  measured->application = trace.processes[series->process()].name();
  measured->run.set_steps(times.size());
  measured->run.set_step_range("frame");
  measured->run.set_mean_step_ns(std::llround(mean.value));
  if (const size_t count = FindFrameSeries(trace).size(); count > 1) {
    measured->omissions.push_back(Format("has {} swap chains, and only the busiest of {} is timed",
                                         FormatCount(count), measured->application));
  }
  return true;
}

}  // namespace warpline::server
