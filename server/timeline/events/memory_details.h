// What the details of an event say of allocations and of paging.
#pragma once

#include <optional>

#include "server/timeline/events/property_list.h"
#include "server/timeline/index.h"

namespace warpline::server {

// All but its size, of a slice of a MEMORY, TENSORS or PAGING track or a row of failures.
void DescribeMemoryEvent(const TimelineIndex& index, const Slice& slice, PropertyList* list);

// The group of the thread that asked for a tensor in vain. Empty if that thread has no rows.
std::optional<uint32_t> GroupOfFailedThread(const TimelineIndex& index, const Slice& failure);

}  // namespace warpline::server
