// Records the blocking calls that wrappers.cc has timed.
#pragma once

#include <atomic>
#include <cstdint>

namespace warpline::collector {

// 0 until the library's constructor has heard from the agent, and for good if it has not.
extern std::atomic<int64_t> os_call_threshold_ns;

// Safe wherever the call itself is. It keeps errno, and is no cancellation point.
void WriteOsCall(const char* name, int64_t start_ns, int64_t end_ns, const void* caller);

}  // namespace warpline::collector
