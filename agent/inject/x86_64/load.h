#pragma once

#include "agent/inject/inject.h"
#include "agent/inject/target.h"

namespace warpline::agent {

// Inject's work. The calling thread must end afterwards, as it may still be a tracer.
Result<int> LoadAndCall(const InjectionTarget& target, const Injection& injection,
                        int64_t deadline_ns);

}  // namespace warpline::agent
