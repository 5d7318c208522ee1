#pragma once

#include "warpline/v1/live.pb.h"

namespace warpline::agent {

// The processes that have a context on a GPU, with only their pids and GPUs; none without a driver.
// It loads NVML for good, so it belongs in a short-lived process.
v1::ProcessList ReadNvmlProcesses();

}  // namespace warpline::agent
