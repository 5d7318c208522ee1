// What CUPTI's activities leave out of memory: allocations that fail, and virtual memory.
#pragma once

#include <span>

#include "agent/collector/translator.h"

namespace warpline::collector {

// Driver calls. The runtime makes them on the program's behalf, under the same correlation id.
std::span<const CUpti_CallbackId> MemoryCallIds();

// For both callbacks of any driver call. The records go through the translator, which keeps those
// of all threads in order.
void WriteMemoryCall(const CuptiApi& cupti, CUpti_CallbackId id, const CUpti_CallbackData& call,
                     Translator* translator);

}  // namespace warpline::collector
