#include "server/analysis/stats/spread.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numeric>

namespace warpline::server::stats {
namespace {

constexpr int kBucketBits = 10;
constexpr size_t kLeastToBucket = 2048;

// Drops most of the values that cannot be in the middle, and returns how many were below it.
// Counting into buckets has no branch to mispredict, so it is much faster than partitioning.
size_t KeepMiddle(int64_t min, int64_t max, std::vector<int64_t>* values) {
  const int bits = std::bit_width(static_cast<uint64_t>(max - min));
  const int shift = std::max(0, bits - kBucketBits);
  const auto bucket_of = [&](int64_t value) { return static_cast<size_t>((value - min) >> shift); };
  std::array<size_t, size_t{1} << kBucketBits> counts{};
  for (const int64_t value : *values) ++counts[bucket_of(value)];

  size_t first = 0;
  size_t below = 0;
  while (below + counts[first] <= (values->size() - 1) / 2) below += counts[first++];
  size_t last = first;
  for (size_t seen = below + counts[first]; seen <= values->size() / 2;) seen += counts[++last];
  std::erase_if(*values, [&](int64_t value) { return bucket_of(value) - first > last - first; });
  return below;
}

double MedianOf(std::vector<int64_t> values, int64_t min, int64_t max) {
  const size_t count = values.size();
  const size_t below = count < kLeastToBucket ? 0 : KeepMiddle(min, max, &values);
  const auto upper = values.begin() + static_cast<std::ptrdiff_t>(count / 2 - below);
  std::nth_element(values.begin(), upper, values.end());
  const int64_t lower = count % 2 == 1 ? *upper : *std::max_element(values.begin(), upper);
  return std::midpoint(static_cast<double>(lower), static_cast<double>(*upper));
}

}  // namespace

Spread SpreadOf(std::vector<int64_t> values) {
  if (values.empty()) return {};
  __extension__ using Wide = __int128;
  Wide total = 0;
  int64_t min = INT64_MAX;
  int64_t max = 0;
  for (const int64_t value : values) {
    total += value;
    min = std::min(min, value);
    max = std::max(max, value);
  }
  const auto count = static_cast<double>(values.size());
  const double mean = static_cast<double>(total) / count;
  double squares = 0;
  for (const int64_t value : values) {
    const double distance = static_cast<double>(value) - mean;
    squares += distance * distance;
  }
  Spread spread = {.count = std::ssize(values),
                   .total = static_cast<int64_t>(std::min<Wide>(total, INT64_MAX)),
                   .min = min,
                   .max = max,
                   .mean = mean,
                   .deviation = count < 2 ? 0 : std::sqrt(squares / (count - 1))};
  spread.median = MedianOf(std::move(values), min, max);
  return spread;
}

}  // namespace warpline::server::stats
