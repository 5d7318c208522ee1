#pragma once

#include <cstdint>
#include <string_view>

#include "common/status.h"

namespace warpline::cli {

// "250ms", "1.5s", "2m" or "1h" in nanoseconds. A bare number is seconds, as in Nsight Systems.
Result<int64_t> ParseDuration(std::string_view text);

}  // namespace warpline::cli
