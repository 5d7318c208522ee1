// What a report says of an execution that counted or sampled.
#pragma once

#include "agent/counters/counter_job.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

// A sentence or two for each kind of launch that may have been wanted and was not taken.
std::vector<std::string> NotesOnMissed(const CounterJob& job, const v1::CounterSpec& spec);

// For a job that took no launch: says so, and why. It tells of the failures and the collector's
// note, which NotesOnMissed does for any other job.
std::string WarningOfNothingTaken(const CounterJob& job, const v1::RunSpec& spec);

}  // namespace warpline::agent
