// The time that unified memory's page faults held up a process and a GPU.
#pragma once

#include <functional>
#include <string_view>

#include "server/analysis/diagnosis/replay.h"
#include "server/analysis/diagnosis/scope.h"
#include "server/analysis/memory/paging.h"

namespace warpline::server {

// What the host is blocked in meanwhile.
constexpr std::string_view kPageFaultsName = "page faults";

// Whether it held up the place's process on the host, or its GPU. A prefetch does neither.
bool HoldsUp(const Trace& trace, const memory::PageEvent& event, Place place);

// Of the events that hold up the place and are `wanted`.
FaultTime FaultTimeOf(const Trace& trace, const memory::PageTraffic& traffic, Place place,
                      const std::function<bool(const memory::PageEvent&)>& wanted);

// The time of the scope in which either side was held up.
Windows FaultsIn(const Scope& scope, const FaultTime& faults);

// Takes the faults off the host's gaps and the kernels that they lay in. It is sorted.
Cure CureOfFaults(const Schedule& schedule, const Scope& scope, const FaultTime& faults);

}  // namespace warpline::server
