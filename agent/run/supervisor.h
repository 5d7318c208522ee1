#pragma once

#include "agent/run/recorder.h"
#include "agent/run/run.h"
#include "agent/run/terminator.h"

namespace warpline::agent {

struct Supervision {
  Run* run;
  const v1::RunSpec* spec;
  Program* program;
  // Absent if the program is not the agent's to end. Its recording then ends without it: at a
  // cancel, or when the duration has passed.
  std::optional<Ancestor> keeper;
  CollectorSocket* socket;
  ReportWriter* writer;
  Collection collection;
  v1::HostInfo host;
  int64_t start_ns;
};

// Follows a started program to the end of its report.
Status Supervise(const Supervision& supervision, v1::RunOutcome* outcome);

}  // namespace warpline::agent
