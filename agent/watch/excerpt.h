#pragma once

#include <set>

#include "agent/watch/flight_log.h"
#include "common/report/slice.h"
#include "common/status.h"

namespace warpline::agent {

// A window of a flight recorder's log, and all else that its report needs.
struct Excerpt {
  FlightLog log;
  // The ranges that were open when the log was copied.
  std::vector<Slice> open_ranges;
  // Its start is the window's.
  v1::Origin origin;
  // Its end is the window's.
  v1::Ending ending;
  // Besides the log's.
  std::vector<std::string> notes;
  // The UUIDs of those whose metrics it shows; none for all.
  std::set<std::string> gpus;
};

// Ranges, states and readings are cut to the window. GPU work and calls that touch it stay whole,
// and GPU work brings the call that launched it, so the report may begin a little earlier.
Status WriteExcerpt(const Excerpt& excerpt, const std::string& path);

}  // namespace warpline::agent
