#include "common/metric_catalog.h"

#include <algorithm>
#include <numeric>

#include "common/text.h"

namespace warpline {
namespace {

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

int FindMetric(const v1::MetricCatalog& catalog, std::string_view name) {
  // Some base names have dots of their own, so the name cannot be cut first.
  for (int i = 0; i < catalog.metrics_size(); ++i) {
    const std::string& base = catalog.metrics(i).name();
    if (name.starts_with(base) && (name.size() == base.size() || name[base.size()] == '.'))
      return i;
  }
  return -1;
}

bool HoldsEveryWord(std::string_view subject, std::string_view text) {
  const std::string lowered = Lowercase(subject);
  const std::string words = Lowercase(text);
  return std::ranges::all_of(Split(words, ' '), [&](std::string_view word) {
    return lowered.find(word) != std::string::npos;
  });
}

std::vector<std::string> NearMetrics(const v1::MetricCatalog& catalog, std::string_view name) {
  constexpr size_t kMost = 3;
  const std::string base = Lowercase(name.substr(0, name.find('.')));
  std::vector<std::pair<size_t, std::string>> near;
  for (const v1::MetricInfo& metric : catalog.metrics()) {
    const size_t distance = EditDistance(base, metric.name());
    if (distance <= base.size() / 4 + 1 ||
        (!base.empty() && metric.name().find(base) != std::string::npos)) {
      near.emplace_back(distance, metric.name());
    }
  }
  std::ranges::sort(near);
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(kMost, near.size()); ++i) names.push_back(near[i].second);
  return names;
}

}  // namespace warpline
