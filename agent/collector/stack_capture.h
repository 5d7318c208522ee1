// Sends the calling thread's registers, stack and Python frames, for the agent to unwind.
#pragma once

#include "agent/collector/thread_state.h"

namespace warpline::collector {

// Looks for a Python interpreter, with dlsym. Stacks written before have no Python frames.
void PrepareStacks();

// The stack belongs to the thread's next record. False if stacks are not wanted, or if this one was
// dropped and counted. Safe in a signal handler.
bool WriteStack(ThreadState* thread);

}  // namespace warpline::collector
