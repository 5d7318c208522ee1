#pragma once

#include <cstdint>
#include <string>

#include "common/status.h"

namespace warpline::server {

// With its links, as tests/bench/timeline_speed.py finds it.
constexpr uint64_t kBytesOfEvent = 80;

// About how much memory the report (.wlr) at `path` takes once it is read, found without reading
// its events. It stops as soon as the sum is past `enough`, and leaves damage for the reader.
Result<uint64_t> MeasureReport(const std::string& path, uint64_t enough);

// The same for a file from anyone, which is refused if it takes more than `max_bytes`, or far more
// than any recording that was sent as `sent_bytes`.
Result<uint64_t> AdmitReport(const std::string& path, uint64_t sent_bytes, uint64_t max_bytes);

}  // namespace warpline::server
