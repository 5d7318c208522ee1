// The process's one connection to the agent.
#pragma once

#include "agent/collector/protocol.h"

namespace warpline::collector {

// Connects on first use; null if there is no agent. A forked child starts unconnected.
wire::SharedMemory* Connect();

// Grows in a forked child, so that state from the parent can be recognised.
extern std::atomic<uint32_t> fork_generation;
// See wire::Annotation.
extern std::atomic<uint32_t> capture_epoch;

}  // namespace warpline::collector
