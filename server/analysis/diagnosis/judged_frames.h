// The diagnosis of a program that makes frames: what paces them, and their hitches.
#pragma once

#include "common/status.h"
#include "server/analysis/diagnosis/rule.h"
#include "warpline/v1/diagnosis.pb.h"

namespace warpline::server {

// Steps.range, where the steps are frames.
constexpr const char* kFrameSteps = "frame";

// Adds the findings and the verdict. Does nothing and returns false if the judged time is not
// that of several frames.
bool JudgeByFrames(const Case& seen, v1::Diagnosis* diagnosis);

// For a report that has frames, and none of the GPU's work within them.
Result<v1::Diagnosis> DiagnoseFrames(const Trace& trace, const v1::DiagnoseRequest& request);

}  // namespace warpline::server
