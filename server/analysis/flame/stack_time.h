// Which call stacks a trace's threads spent their time in.
#pragma once

#include <functional>

#include "common/status.h"
#include "server/trace/trace.h"
#include "warpline/v1/flame.pb.h"

namespace warpline::server::flame {

struct StackTime {
  Links::ThreadId thread;
  // A sample, a blocked state or a blocking call. Its `object` is its stack.
  const Slice* slice;
  double ns;
};

// Visits the time that `request` chooses, a thread at a time. No moment of a thread's blocked time
// is visited twice. Fails if the request names something that the trace lacks.
Status ForEachStackTime(const Trace& trace, const v1::GetFlameRequest& request,
                        const std::function<void(const StackTime&)>& visit);

}  // namespace warpline::server::flame
