#pragma once

#include "server/trace/trace.h"
#include "warpline/v1/api.pb.h"

namespace warpline::server {

v1::Summary Summarize(const Trace& trace);

}  // namespace warpline::server
