// Unified memory's faults and migrations.
#pragma once

#include <optional>

#include "agent/collector/cupti_api.h"
#include "agent/collector/memory/protocol.h"

namespace warpline::collector {

// If CUPTI refuses, it writes a note.
void EnablePaging(const CuptiApi& cupti);

// Nothing for a counter that was not asked for.
std::optional<wire::Paging> PagingOf(const PagingRecord& record);

}  // namespace warpline::collector
