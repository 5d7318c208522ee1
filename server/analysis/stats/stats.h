// The statistics tables, with the names, columns and rounding that `nsys stats` gives them.
#pragma once

#include <string_view>

#include "common/status.h"
#include "server/analysis/stats/table.h"
#include "server/trace/trace.h"

namespace warpline::server {

// The result points into `trace`. An empty `name` gives the list of tables.
Result<stats::Table> PrepareStats(const Trace& trace, std::string_view name,
                                  const v1::EventFilter& filter = {});

}  // namespace warpline::server
