#pragma once

#include "common/status.h"
#include "server/trace/trace.h"
#include "warpline/v1/frames.pb.h"

namespace warpline::server {

// The reply to GetFrames. Fails if the request names a series or a frame that the report lacks.
Result<v1::Frames> OverviewOfFrames(const Trace& trace, const v1::GetFramesRequest& request = {});

}  // namespace warpline::server
