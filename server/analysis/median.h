#pragma once

#include <algorithm>
#include <vector>

namespace warpline::server {

// One of the values: of two in the middle, the lower. Zero if there are none.
template <typename Number>
Number LowMedian(std::vector<Number> values) {
  if (values.empty()) return {};
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace warpline::server
