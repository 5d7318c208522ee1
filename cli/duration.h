#pragma once

#include <cstdint>
#include <string_view>

#include "common/status.h"

namespace warpline::cli {

// "250ms", "1.5s", "2m" or "1h" in nanoseconds. A bare number is seconds, as in Nsight Systems.
Result<int64_t> ParseDuration(std::string_view text);

// The local midnight that comes `days_later` days after the start of `day`; 0 if `day` is empty.
Result<int64_t> MidnightUnixNs(const std::string& day, int days_later);

}  // namespace warpline::cli
