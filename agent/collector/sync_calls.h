// Which stream and event a synchronising call names.
//
// CUPTI's SYNCHRONIZATION and CUDA_EVENT activities say the same, but either one adds 280 ns to
// every CUDA call, getters included. A callback costs only the calls that it is set on.
#pragma once

#include <span>

#include "agent/collector/cupti_api.h"

namespace warpline::collector {

// Driver calls. The runtime makes them on the program's behalf, under the same correlation id.
std::span<const CUpti_CallbackId> SyncCallIds();

// For the exit callback of one of those calls, after it has succeeded.
void WriteSyncCall(const CuptiApi& cupti, CUpti_CallbackId id, const CUpti_CallbackData& call);

}  // namespace warpline::collector
