// The process's use of CUPTI: what is switched on, where its records go, and how it leaves.
//
// A session is Open, any number of Enable and Disable, Stop, the flushes and Close. Another may
// follow it.
#pragma once

#include "agent/collector/protocol.h"

namespace warpline::collector::session {

// Loads CUPTI and takes its one subscriber's place. On failure it writes a note that says why.
// In a capture bounded by cudaProfilerStart and cudaProfilerStop, those calls then drive Enable
// and Disable. See LoadCupti for `cupti_fd`. `during_init` says that the driver is still inside
// cuInit.
bool Open(wire::SharedMemory* memory, int cupti_fd, bool during_init);

void Enable(bool during_init);
void Disable();

// Later calls and their work are left out. CUPTI goes on tracing them, because it cannot detach
// safely once it has been switched off.
void Stop();
// Whether CUPTI still holds a buffer from before Stop.
bool AwaitsWork();

// Takes the buffers whose work has all ended, and gives back counters that lie unused.
void FlushFinished();
// Takes every buffer. Work that has not ended is counted as lost.
void FlushEverything();
// Discards whatever CUPTI still delivers, and has it detach as departure.h describes. Where that is
// not known to be safe, it is only switched off.
void Close();

}  // namespace warpline::collector::session
