// The GPU time of a graphics API's passes, pipelines and labels, by name.
#pragma once

#include <vector>

#include "server/analysis/frames/series.h"
#include "server/analysis/selection.h"
#include "warpline/v1/frames.pb.h"

namespace warpline::server {

// Each costliest first.
struct GpuCosts {
  std::vector<v1::GpuCost> passes;
  std::vector<v1::GpuCost> pipelines;
  std::vector<v1::GpuCost> labels;
};

// Of all the work that passes. The mean of a frame leaves out what was submitted in none.
GpuCosts GpuCostsOf(const EventSelection& selection);
// Of the work that was submitted in these frames, however late it ran. `run` is not empty.
GpuCosts GpuCostsOf(const Trace& trace, const FrameSeries& series, FrameRun run);

// Sets their shares of `whole_ns`, and puts them in order.
void RankGpuCosts(int64_t whole_ns, std::vector<v1::GpuCost>* costs);

}  // namespace warpline::server
