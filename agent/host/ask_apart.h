#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

// Calls all `questions` at once, each in a forked process with no standard streams, so one that
// crashes or hangs costs only its own answer. A failure's message is a predicate, such as "crashed
// with SIGSEGV". The caller must have no other thread.
std::vector<Result<v1::HostInfo>> AskApart(
    const std::vector<std::function<v1::HostInfo()>>& questions, int64_t limit_ns);

}  // namespace warpline::agent
