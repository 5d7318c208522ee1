// What the command line, the server and the agent all demand of a counter run.
#pragma once

#include <cstddef>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline {

// Of a run, with those of its set. The names' bytes include a NUL for each.
constexpr size_t kMaxRunMetrics = 512;
constexpr size_t kMaxRunMetricBytes = size_t{64} << 10;
constexpr size_t kMaxMetricNameBytes = 256;
// Of a kernel pattern or an NVTX range's name.
constexpr size_t kMaxKernelFilterBytes = 1000;

// Marks the report of a counter run that neither traced nor measured, which would otherwise look
// like the trace of a program without GPU work.
constexpr const char* kUntracedNote = "Only --deep records a timeline beside the counters.";

// How often the run starts its program, if all goes well.
int CountExecutions(const v1::RunSpec& spec);

// Fails with kInvalidArgument. Passes a run without counters. Only the host can say whether its GPU
// has a metric.
Status ValidateCounters(const v1::RunSpec& spec);
Status ValidateSetName(const std::string& set);

}  // namespace warpline
