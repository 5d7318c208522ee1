#pragma once

#include "common/status.h"
#include "server/trace/trace.h"
#include "warpline/v1/memory.pb.h"

namespace warpline::server::memory {

// The reply to GetMemory. Fails if the request names a space, GPU or time that the report lacks.
Result<v1::Memory> OverviewOfMemory(const Trace& trace, const v1::GetMemoryRequest& request = {});

}  // namespace warpline::server::memory
