// A session that an agent starts in a process that is already running.
#pragma once

#include "agent/collector/attach_protocol.h"

namespace warpline::collector {

// Either descriptor may be negative.
struct Offer {
  int memory_fd = -1;
  int cupti_fd = -1;
};

// After kAccepted the caller must call RunSession.
wire::Admission ClaimSession();

// Records until the agent stops the session or falls silent, calling `between_flushes` about ten
// times a second. It closes the offer's descriptors and gives up the claim.
void RunSession(Offer offer, void (*between_flushes)());

}  // namespace warpline::collector
