#pragma once

#include <string_view>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

// Reads a Request of agent/launcher/protocol.h, whatever its bytes. What it accepts, the server
// accepts too, so that a run is not refused after it was recorded.
Result<v1::RunSpec> ParseLaunchRequest(std::string_view bytes);

}  // namespace warpline::agent
