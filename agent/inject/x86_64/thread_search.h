#pragma once

#include "agent/inject/target.h"
#include "agent/inject/x86_64/glibc.h"
#include "agent/inject/x86_64/interrupted_call.h"
#include "agent/inject/x86_64/tracee.h"

namespace warpline::agent {

// A thread in a ptrace stop, with nothing changed but that its system call will go on.
struct StoppedThread {
  Tracee tracee;
  InterruptedCall call;
  // The signals that it blocks during that call.
  uint64_t mask_in_call = 0;
};

// Stops one thread at a time until one can be borrowed. The others run on.
Result<StoppedThread> StopAtSafePoint(const InjectionTarget& target, const Glibc& glibc,
                                      ModuleCache* modules, int64_t deadline_ns);

}  // namespace warpline::agent
