// Sends the calling thread's registers, stack and Python frames, for the agent to unwind.
#pragma once

#include "agent/collector/thread_state.h"

namespace warpline::collector {

// Looks for a Python interpreter, with dlsym. Not within a ThreadScope, nor from two threads.
void PrepareStacks();

// The stack belongs to the thread's next record. False if stacks are not wanted, or if this one was
// dropped and counted. Only with `maybe_in_handler` is it safe in a signal handler.
bool WriteStack(ThreadState* thread, bool maybe_in_handler);

}  // namespace warpline::collector
