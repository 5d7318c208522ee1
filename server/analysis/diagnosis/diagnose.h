#pragma once

#include <string>

#include "common/status.h"
#include "server/trace/trace.h"
#include "warpline/v1/diagnosis.pb.h"

namespace warpline::server {

// Judges the NVTX ranges named `range`, or the steady state if that is empty.
Result<v1::Diagnosis> DiagnoseTrace(const Trace& trace, const std::string& range);

}  // namespace warpline::server
