#pragma once

#include <functional>
#include <string_view>

#include "server/trace/trace.h"
#include "warpline/v1/diagnosis.pb.h"

namespace warpline::server {

using IdleGapVisitor =
    std::function<void(uint32_t gpu, const TimeWindow&, v1::IdleCause, std::string_view name)>;

// Visits each GPU's idle time between its first work and its last, in order, as stretches of one
// cause and one range or call. `gpu` is one past the trace's GPUs for work on no known GPU.
void ForEachIdleGap(const Trace& trace, const IdleGapVisitor& visit);

}  // namespace warpline::server
