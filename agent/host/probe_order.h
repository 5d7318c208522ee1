// `warpline-agent probe ORDER`: the short-lived process that asks CUPTI about a GPU for the agent.
#pragma once

#include <string>

#include "common/status.h"

namespace warpline::agent {

// `order_json` is a v1::Order: a `start`, for the checks before a counter run and the descriptions
// of its metrics, or `metrics`. Prints a v1::CheckResult as one line of JSON and ends the process,
// without waiting for NVIDIA's libraries to clean up. Returns only if the order is malformed.
Status AnswerOrderAndExit(const std::string& order_json, const std::string& cupti_path);

// `warpline-agent occupancy UUID` does the same with ReadNvmlOccupancy's answer, unless that fails.
Status PrintOccupancyAndExit(const std::string& uuid);

}  // namespace warpline::agent
