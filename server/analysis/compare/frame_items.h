// A report of frames is compared by the times of one swap chain's frames.
#pragma once

#include <optional>

#include "server/analysis/compare/measure.h"
#include "server/analysis/compare/steps.h"

namespace warpline::server {

// The frames that MeasureFrames times, if a graphics API's work was recorded with them.
std::optional<TimedSteps> StepsOfRenderedFrames(const Trace& trace);

// Takes each frame of the busiest swap chain as a step, and sets the items and the run's steps.
// False, with `measured` as it was, if no frame took any time.
bool MeasureFrames(const Trace& trace, Measurements* measured);

}  // namespace warpline::server
