// --backtrace: where synchronisations, copies, allocations and releases were called from.
#pragma once

#include "agent/collector/translator.h"

namespace warpline::collector {

// Switches the callbacks of those calls, in the runtime and in the driver. If CUPTI refuses, it
// writes a note.
void SwitchBacktraces(const CuptiApi& cupti, CUpti_SubscriberHandle subscriber,
                      const Translator& names, bool on);

// For any call's entry callback. At its exit the GPU may be idle, and waiting for this thread.
void WriteBacktrace(const char* cupti_name, uint32_t correlation);

}  // namespace warpline::collector
