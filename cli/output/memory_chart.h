#pragma once

#include <string>

#include "warpline/v1/memory.pb.h"

namespace warpline::cli {

// The chosen space's usage over time in block characters, with its axes. A column shows the most of
// its time, so no spike is lost. Empty if nothing was ever allocated in the chart's time.
std::string MemoryChartAsText(const v1::Memory& memory, size_t width);

}  // namespace warpline::cli
