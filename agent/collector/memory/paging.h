// Unified memory's faults and migrations.
//
// CUPTI can be asked for them once cuInit has finished, and begins to count at the program's next
// managed allocation. So they stay on through a whole session, and the translator leaves out what
// lies between its captures.
#pragma once

#include <optional>

#include "agent/collector/cupti_api.h"
#include "agent/collector/memory/protocol.h"

namespace warpline::collector::paging {

// It writes a note if CUPTI refuses, or if it may be too late. During cuInit it only sets the
// callback that must then call OnInitFinished.
void Start(const CuptiApi& cupti, CUpti_SubscriberHandle subscriber, bool during_init);
void OnInitFinished(const CuptiApi& cupti);
void Stop(const CuptiApi& cupti);
// CUPTI has detached, which has stopped them.
void Forget();

// Nothing for a counter that was not asked for.
std::optional<wire::Paging> Translate(const PagingRecord& record);

}  // namespace warpline::collector::paging
