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

// std::partition_point for a run of searches whose answers lie close together: it costs the
// logarithm of the distance from `hint`, and touches only memory near it.
template <typename Items, typename IsBefore>
size_t PartitionPointNear(const Items& items, size_t hint, IsBefore is_before) {
  size_t first = std::min(hint, items.size());
  size_t end = first;
  for (size_t step = 1; first > 0 && !is_before(items[first - 1]); step *= 2) {
    end = first - 1;
    first -= std::min(step, first);
  }
  for (size_t step = 1; end < items.size() && is_before(items[end]); step *= 2) {
    first = end + 1;
    end = std::min(end + step, items.size());
  }
  return std::partition_point(items.data() + first, items.data() + end, is_before) - items.data();
}

}  // namespace warpline::server
