#include "server/runs/metric_lists.h"

#include "common/clock.h"
#include "common/counter_spec.h"
#include "common/metric_catalog.h"
#include "common/text.h"

namespace warpline::server {
namespace {

constexpr size_t kKeptMetricLists = 8;
// CUPTI can be upgraded in place, which nothing else would show.
constexpr int64_t kMetricListLifetimeNs = 600 * kSecond;

// Everything that a list depends on.
std::string MetricListKey(const v1::Host& host, const std::string& gpu) {
  std::vector<std::string> parts = {host.name(), host.agent_version(), host.info().cupti_path()};
  for (const v1::Gpu& one : host.info().gpus()) parts.push_back(one.uuid());
  parts.push_back(gpu);
  return Join(parts, "\n");
}

// The metric that `text` names, then those with its words in their names, then the other matches.
std::vector<int> MatchingMetrics(const v1::MetricCatalog& catalog, std::string_view text,
                                 int named) {
  std::vector<int> matches;
  std::vector<int> described;
  if (named >= 0) matches.push_back(named);
  for (int i = 0; i < catalog.metrics_size(); ++i) {
    const v1::MetricInfo& metric = catalog.metrics(i);
    if (i == named || !HoldsEveryWord(metric.name() + " " + metric.description(), text)) continue;
    (HoldsEveryWord(metric.name(), text) ? matches : described).push_back(i);
  }
  matches.insert(matches.end(), described.begin(), described.end());
  return matches;
}

void CopySuffixes(const v1::MetricCatalog& from, v1::MetricCatalog* to) {
  for (const v1::MetricInfo& metric : from.metrics()) {
    const int found = metric.suffixes().empty() ? -1 : FindMetric(*to, metric.name());
    if (found >= 0) *to->mutable_metrics(found)->mutable_suffixes() = metric.suffixes();
  }
}

}  // namespace

MetricLists::Shared MetricLists::Find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  kept_.remove_if([](const Kept& kept) { return kept.expires_ns < MonotonicNs(); });
  for (const Kept& kept : kept_) {
    if (kept.key == key) return kept.catalog;
  }
  return nullptr;
}

void MetricLists::Keep(const std::string& key, Shared catalog) {
  const std::lock_guard lock(mutex_);
  kept_.remove_if([&](const Kept& kept) { return kept.key == key; });
  kept_.push_front({key, MonotonicNs() + kMetricListLifetimeNs, std::move(catalog)});
  if (kept_.size() > kKeptMetricLists) kept_.pop_back();
}

Result<MetricLists::Shared> MetricLists::Get(const v1::Host& host, const v1::MetricsOrder& order) {
  const std::string key = MetricListKey(host, order.gpu());
  Shared known = Find(key);
  if (known && host.online()) {
    const int named = FindMetric(*known, order.expand());
    if (named < 0 || !known->metrics(named).suffixes().empty()) return known;
  }
  ASSIGN_OR_RETURN(v1::MetricCatalog catalog, fleet_->ListMetrics(host.name(), order));
  if (known) CopySuffixes(*known, &catalog);
  Shared fetched = std::make_shared<const v1::MetricCatalog>(std::move(catalog));
  Keep(key, fetched);
  return fetched;
}

Result<v1::ListMetricsResponse> MetricLists::Search(const v1::Host& host,
                                                    const v1::ListMetricsRequest& request,
                                                    const ListRange& range) {
  if (request.text().size() > kMaxMetricNameBytes || request.gpu().size() > kMaxMetricNameBytes) {
    return Error(Code::kInvalidArgument, "a search and a GPU's name hold at most {} bytes each",
                 kMaxMetricNameBytes);
  }
  const std::string text(Trim(request.text()));
  v1::MetricsOrder order;
  order.set_gpu(request.gpu());
  if (text.find(' ') == std::string::npos) order.set_expand(text);
  ASSIGN_OR_RETURN(const Shared catalog, Get(host, order));

  const int named = FindMetric(*catalog, order.expand());
  const std::vector<int> matches = MatchingMetrics(*catalog, text, named);
  v1::ListMetricsResponse response;
  response.set_gpu(catalog->gpu());
  response.set_chip(catalog->chip());
  response.set_total(matches.size());
  const size_t first = std::min<size_t>(range.after, matches.size());
  for (size_t i = first; i < std::min(matches.size(), first + range.max_items); ++i) {
    v1::MetricInfo* metric = response.add_metrics();
    *metric = catalog->metrics(matches[i]);
    if (matches[i] != named) metric->clear_suffixes();
  }
  return response;
}

}  // namespace warpline::server
