#pragma once

#include <cstdint>
#include <string>

#include "common/status.h"

namespace warpline::cli {

// The local midnight that comes `days_later` days after the start of `day`; 0 if `day` is empty.
Result<int64_t> MidnightUnixNs(const std::string& day, int days_later);

}  // namespace warpline::cli
