// The second pass over a report, which needs all of it in memory.
#pragma once

#include <string>

#include "server/timeline/index.h"

namespace warpline::server {

// Writes the idle rows of `index` again to a new file at `path`, with each gap split by its causes.
// `index` is that of `trace`, and lacks causes. TimelineIndex::Open reads the file once it lies at
// IdleCausesPath.
Status WriteIdleCauses(const TimelineIndex& index, const Trace& trace, const std::string& path);

}  // namespace warpline::server
