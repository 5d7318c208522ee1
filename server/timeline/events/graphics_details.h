// What the details of an event say of a graphics API's work and calls.
#pragma once

#include "server/trace/trace.h"
#include "warpline/v1/timeline.pb.h"

namespace warpline::server {

// Its pass, pipeline, area and counts, as far as it has them.
void DescribeGraphicsEvent(const Trace& tables, const Slice& slice, v1::EventDetails* details);

// What a call of any API returned, unless that is success.
void DescribeResultOfCall(const Trace& tables, const Slice& call, v1::EventDetails* details);

}  // namespace warpline::server
