// A counter run: watches the program's launches and measures the chosen ones, each alone on its
// GPU.
#pragma once

#include "agent/collector/cupti_api.h"
#include "agent/collector/protocol.h"

namespace warpline::collector::watcher {

// Switches its callbacks on, for good: one that went off in mid-call would leave a lock held.
// On failure it writes a note that says why.
bool Open(const CuptiApi* cupti, CUpti_SubscriberHandle subscriber, wire::SharedMemory* memory);
// Launches are chosen only while it is active.
void SetActive(bool active);

// For the collector's thread, now and then. It waits for no call.
void ReleaseUnused();

void OnCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

}  // namespace warpline::collector::watcher
