#pragma once

#include <string>

#include "common/status.h"
#include "server/trace/trace.h"

namespace warpline::server {

// Reads a .wlr file, which may come from anyone.
Result<Trace> LoadTrace(const std::string& path);

}  // namespace warpline::server
