// When the processes that share a space were there. A report records no process's start or end.
#pragma once

#include <optional>
#include <vector>

#include "server/trace/trace.h"

namespace warpline::server::memory {

// By process: from its first sign of life to its last.
std::vector<TimeWindow> SignsOfLife(const Trace& trace);

struct Stay {
  // Absent if it is taken to have been there from the start, or to the end.
  std::optional<int64_t> arrival_ns;
  std::optional<int64_t> exit_ns;
};

// One for each of `processes`, whose space had its last event at `last_ns`. A process exits a
// second after its last sign of life, or sooner if a successor gives its first.
std::vector<Stay> StaysOf(const std::vector<uint32_t>& processes,
                          const std::vector<TimeWindow>& signs, int64_t last_ns);

}  // namespace warpline::server::memory
