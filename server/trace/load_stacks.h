#pragma once

#include "common/status.h"
#include "server/trace/trace.h"

namespace warpline::server {

// Checks a chunk's frames, stacks and threads' counts against `trace`, and adds them to it.
Status AddStacks(const v1::Metadata& metadata, Trace* trace);

}  // namespace warpline::server
