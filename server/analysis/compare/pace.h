// A host's speed differs from run to run, and a program that is bound by the host follows it. The
// driver's launch calls do the same work in every run, so they serve as a yardstick.
#pragma once

#include "server/analysis/compare/measure.h"
#include "server/analysis/compare/steps.h"

namespace warpline::server {

// Zero unless the steps are bound by launching, since only then do they follow the yardstick.
Pace PaceOf(const Trace& trace, const TimedSteps& steps);

struct PacedRuns {
  Runs base;
  Runs next;
};

// The runs' fast steps and ranges as they would be on a host of the baseline's usual speed. Empty
// unless every run has a pace, and the paces and the launches are alike enough to compare.
PacedRuns AtEqualPace(const Runs& base, const Runs& next);

}  // namespace warpline::server
