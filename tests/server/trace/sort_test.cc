#include "server/trace/sort.h"

#include <gtest/gtest.h>

#include <random>

namespace warpline::server {
namespace {

TEST(SortRuns, AgreesWithAStableSortAndIsSearchedFromAnyHint) {
  using Item = std::pair<uint32_t, size_t>;
  const auto less = [](const Item& a, const Item& b) { return a.first < b.first; };
  std::mt19937 random(7);
  for (int round = 0; round < 300; ++round) {
    std::vector<Item> items(random() % 40);
    for (size_t i = 0; i < items.size(); ++i) items[i] = {random() % 12, i};
    std::vector<Item> expected = items;
    std::stable_sort(expected.begin(), expected.end(), less);
    SortRuns(&items, less);
    ASSERT_EQ(items, expected) << round;

    const auto is_before = [key = random() % 14](const Item& item) { return item.first < key; };
    const size_t place = std::count_if(items.begin(), items.end(), is_before);
    for (size_t hint = 0; hint < items.size() + 2; ++hint) {
      ASSERT_EQ(PartitionPointNear(items, hint, is_before), place) << round << " " << hint;
    }
  }
}

}  // namespace
}  // namespace warpline::server
