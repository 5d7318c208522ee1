#pragma once

#include "warpline/v1/api.pb.h"

namespace warpline {

// Done, failed or cancelled.
inline bool HasEnded(const v1::Run& run) { return run.state() >= v1::RUN_STATE_DONE; }

}  // namespace warpline
