#pragma once

#include "server/analysis/compare/measure.h"

namespace warpline::server {

// Adds the gates on peaks that the baseline and the request's limits bring, with their causes and
// notes. The limits are valid, and `base` may be empty.
//
// Fails with kFailedPrecondition if the request asks for a gate that the runs give no figure for.
Status AddPeakGates(const Runs& base, const Runs& next, const v1::CheckReportsRequest& request,
                    v1::CheckReportsResponse* response);

}  // namespace warpline::server
