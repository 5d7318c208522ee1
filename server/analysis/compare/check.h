#pragma once

#include "server/analysis/compare/measure.h"

namespace warpline::server {

// Takes the threshold and the limits from `request`. A run counts once however often it is given,
// and one of `next` is never part of the baseline.
//
// Fails with kFailedPrecondition if the runs cannot be judged.
Result<v1::CheckReportsResponse> CheckRuns(Runs base, Runs next,
                                           const v1::CheckReportsRequest& request);

Status ValidateSubject(v1::Subject subject, const std::string& name);

}  // namespace warpline::server
