#pragma once

#include "common/status.h"
#include "warpline/v1/allocation.pb.h"
#include "warpline/v1/live.pb.h"

namespace warpline::agent {

// The processes that have a context on a GPU, with only their pids and GPUs; none without a driver.
// It loads NVML for good, so it belongs in a short-lived process.
v1::ProcessList ReadNvmlProcesses();

// The same for one GPU's total and free bytes and all its holders, with only their pids and bytes.
Result<v1::GpuOccupancy> ReadNvmlOccupancy(const std::string& uuid);

}  // namespace warpline::agent
