#pragma once

#include <string_view>

#include "common/status.h"
#include "server/trace/trace.h"
#include "warpline/v1/api.pb.h"

namespace warpline::server {

// A whole statistics table, with the name, columns and rounding that `nsys stats` gives it.
Result<v1::Table> ComputeStats(const Trace& trace, std::string_view table_name);

}  // namespace warpline::server
