#pragma once

#include "agent/host/gpu_turn.h"
#include "agent/run/preflight.h"
#include "agent/run/run.h"

namespace warpline::agent {

// What lets a run start its program. Keep it until the run ends.
struct Clearance {
  // Checks the host. A counter run first waits for its turn on the GPUs that `plan` can see. If
  // `run` is cancelled meanwhile, the result is empty and the program must not start.
  static Result<Clearance> Obtain(const v1::RunSpec& spec, const LaunchPlan& plan, Run* run);

  v1::HostInfo host;
  Collection collection;
  GpuTurn turn;
};

}  // namespace warpline::agent
