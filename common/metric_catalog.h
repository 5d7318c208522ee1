// Finds metrics in a GPU's list, which has base names such as dram__bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "warpline/v1/run.pb.h"

namespace warpline {

// The position of the metric that `name` is, with or without a suffix; -1 if there is none. The
// suffix is not checked.
int FindMetric(const v1::MetricCatalog& catalog, std::string_view name);

// Whether each word of `text` occurs in `subject`, whatever their case.
bool HoldsEveryWord(std::string_view subject, std::string_view text);

// Up to three base names that `name` may be a slip for, the likeliest first.
std::vector<std::string> NearMetrics(const v1::MetricCatalog& catalog, std::string_view name);

}  // namespace warpline
