// Questions about single events and selections. Each request's `report` is not read. All but
// DescribeEvent scan the events in question.
#pragma once

#include "common/status.h"
#include "server/timeline/index.h"

namespace warpline::server {

Result<v1::EventDetails> DescribeEvent(const TimelineIndex& index, const v1::EventId& id);
Result<v1::SearchEventsResponse> SearchEvents(const TimelineIndex& index,
                                              const v1::SearchEventsRequest& request);
Result<v1::ListEventsResponse> ListEvents(const TimelineIndex& index,
                                          const v1::ListEventsRequest& request);
Result<v1::Table> SummarizeSelection(const TimelineIndex& index, const v1::Selection& selection);

}  // namespace warpline::server
