// Times and sizes as people type them.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/status.h"

namespace warpline {

// "250ms", "1.5s", "2m", "1h" or "30d" in nanoseconds. A bare number is seconds, as in Nsight
// Systems.
Result<int64_t> ParseDuration(std::string_view text);
// "512KiB", "500GiB" or "2TB" in bytes. As in Kubernetes, the B may be left out. A bare number is
// bytes.
Result<uint64_t> ParseSize(std::string_view text);

}  // namespace warpline
