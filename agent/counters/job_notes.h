// What a report says of an execution that counted or sampled.
#pragma once

#include "agent/counters/counter_job.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

// A sentence or two for each kind of launch that may have been wanted and was not taken.
std::vector<std::string> NotesOnMissed(const CounterJob& job, const v1::CounterSpec& spec);

// For a job that took no launch: the end of a sentence, with its full stop.
std::string WhyNothingWasTaken(const CounterJob& job, const v1::RunSpec& spec);

}  // namespace warpline::agent
