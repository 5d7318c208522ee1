// The statistics of some frames, and what sets their pace.
#pragma once

#include <string>
#include <vector>

#include "server/analysis/frames/hitches.h"
#include "server/analysis/frames/series.h"
#include "server/analysis/stats/spread.h"
#include "warpline/v1/frames.pb.h"

namespace warpline::server {

enum class FramePace : uint8_t {
  kUnknown,
  kGpu,
  kCpu,
  // Each is busy for part of a frame, and together they fill it.
  kTurns,
  // The frames come at one of a display's usual rates.
  kFixedRate,
  // Their thread sleeps for much of each.
  kSleep,
  // Both have time to spare: presenting holds the frames back, or without a window the hand-overs.
  kSpare,
};

v1::FrameLimit LimitOf(FramePace pace);

struct FrameSum {
  // Over the frames for which it is known.
  struct Busy {
    double mean_ns() const { return static_cast<double>(total_ns) / static_cast<double>(frames); }

    int64_t frames = 0;
    int64_t total_ns = 0;
    // How many frames it fills.
    int64_t bound = 0;
  };

  stats::Spread spread;
  int64_t p95_ns = 0;
  int64_t p99_ns = 0;
  double slowest_hundredth_ns = 0;
  double slowest_thousandth_ns = 0;
  Busy gpu;
  Busy cpu;
  // Places in the series.
  std::vector<size_t> hitches;
  FramePace pace = FramePace::kUnknown;
  // The pace and its evidence, in a sentence or two.
  std::string verdict;
};

// `run` is not empty.
FrameSum SumFrames(const Trace& trace, const FrameSeries& series, FrameRun run,
                   HitchFinder* finder);

}  // namespace warpline::server
