#pragma once

#include "server/timeline/index.h"

namespace warpline::server {

// Under gRPC's limit on a message.
constexpr size_t kMaxWindowBytes = size_t{7} << 19;

// Answers GetTimelineWindow, at a cost that follows the buckets and not the slices in them. Rows
// that do not fit in `max_bytes` are left out; if even the first does not, the buckets are widened.
Result<v1::TimelineWindow> ReadTimelineWindow(const TimelineIndex& index,
                                              const v1::GetTimelineWindowRequest& request,
                                              size_t max_bytes = kMaxWindowBytes);

}  // namespace warpline::server
