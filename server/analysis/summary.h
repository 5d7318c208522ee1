#pragma once

#include "server/trace/trace.h"
#include "warpline/v1/api.pb.h"

namespace warpline::server {

v1::Summary Summarize(const Trace& trace);

// Sorted and distinct. It holds the first 2 KiB of at most 20,000 names.
v1::KernelNames KernelNamesOf(const Trace& trace);

}  // namespace warpline::server
