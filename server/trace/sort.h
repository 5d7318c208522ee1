#pragma once

#include <algorithm>
#include <vector>

namespace warpline::server {

// A stable sort for items gathered from tracks, which come as a few sorted runs. It merges the
// runs, so its cost follows the logarithm of their number and not of the items'.
template <typename Item, typename Less>
void SortRuns(std::vector<Item>* items, Less less) {
  std::vector<typename std::vector<Item>::iterator> bounds = {items->begin()};
  while (bounds.back() != items->end()) {
    bounds.push_back(std::is_sorted_until(bounds.back(), items->end(), less));
  }
  const size_t runs = bounds.size() - 1;
  for (size_t width = 1; width < runs; width *= 2) {
    for (size_t run = 0; run + width < runs; run += 2 * width) {
      std::inplace_merge(bounds[run], bounds[run + width], bounds[std::min(run + 2 * width, runs)],
                         less);
    }
  }
}

}  // namespace warpline::server
