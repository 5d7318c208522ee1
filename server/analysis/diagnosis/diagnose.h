#pragma once

#include <string>

#include "common/status.h"
#include "server/trace/trace.h"
#include "warpline/v1/diagnosis.pb.h"

namespace warpline::server {

// The request's `report` is not read.
Result<v1::Diagnosis> DiagnoseTrace(const Trace& trace, const v1::DiagnoseRequest& request = {});

}  // namespace warpline::server
