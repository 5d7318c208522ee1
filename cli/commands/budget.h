// The limits of `warpline check`, as people write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "warpline/v1/comparison.pb.h"

namespace warpline::cli {

// "5%" or "5". A bare number under 1 is refused, since it may be meant as a fraction.
Result<double> ParsePercent(std::string_view text);

// "40GiB" or "1.5 GB". A bare number other than 0 is refused, since it hardly means bytes.
Result<uint64_t> ParseMemoryLimit(std::string text);

// `json` is a v1::Budget.
Result<std::vector<v1::Limit>> ParseBudget(std::string_view json);

}  // namespace warpline::cli
