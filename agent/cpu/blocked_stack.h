#pragma once

#include "agent/cpu/observation.h"
#include "common/status.h"

namespace warpline::agent {

// The native stack of a thread that sleeps in the kernel, read without stopping or waking it. The
// copy is sound only if the thread proves not to have run until after this returned. Fails with
// kPermissionDenied where the agent may not look.
Result<RawStack> CopyBlockedStack(pid_t pid, pid_t tid);

}  // namespace warpline::agent
