#pragma once

#include <optional>

#include "server/analysis/gpu_work.h"

namespace warpline::server {

// The time in which a program repeats itself, without its start-up and wind-down.
//
// A kernel's first run pays for loading and tuning, so start-up lasts until every recurring kernel
// and copy has run once. Absent if that leaves less than half of the work.
std::optional<TimeWindow> FindSteadyState(std::span<const GpuWork> work);

}  // namespace warpline::server
