// The commands whose times have yet to be read. The layer holds a reference to each one's event.
//
// It polls, and sets no callback on them: drivers call those from their own threads, late or under
// their locks, and some not at all once the process is exiting.
#pragma once

#include "agent/collector/opencl/queues.h"

namespace warpline::collector::opencl {

// Takes over the caller's reference, or adds one if the event `is_programs`. If too many are
// pending it does neither, and returns false.
bool WatchEvent(cl_event event, bool is_programs, const Queue& queue, uint32_t correlation);

// Writes the times of those that have ended. It is called after each wait, so that a program may
// then end in any way. A thread does the same for one that does not wait.
void CollectEnded();

// Whether one of the references to this event of the program's is the layer's.
bool HoldsEvent(cl_event event);

}  // namespace warpline::collector::opencl
