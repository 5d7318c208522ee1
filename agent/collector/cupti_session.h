// The process's one use of CUPTI: what is switched on, and where its records go.
//
// CUPTI is never unloaded. cuptiFinalize would give the program its full speed back after a
// capture, but with CUPTI 13.0 it made programs fail (docs/architecture.md).
#pragma once

#include "agent/collector/protocol.h"

namespace warpline::collector::session {

// Loads CUPTI and takes its one subscriber's place. On failure it writes a note that says why.
// In a capture bounded by cudaProfilerStart and cudaProfilerStop, those calls then drive Enable
// and Disable.
bool Open(wire::SharedMemory* memory);

// `during_init` says that the driver is still inside cuInit.
void Enable(bool during_init);
void Disable();

// Takes the buffers whose work has all ended, and gives back counters that lie unused.
void FlushFinished();
// Takes every buffer. Work that has not ended is counted as lost.
void FlushEverything();
// Discards whatever CUPTI still delivers, as it does for graphs that it has traced.
void Close();

}  // namespace warpline::collector::session
