#include "server/analysis/diagnosis/memory/growth.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "common/deadline.h"
#include "server/analysis/diagnosis/memory/trend.h"
#include "server/trace/sort.h"

namespace warpline::server {
namespace {

// A list of scalar losses takes 512 bytes a step, and never fills anything.
constexpr double kLeastBytesAStep = 1024;
constexpr size_t kSitesTriedForGrowth = 8;

// An allocation that counts in the levels from `first` up to `end`.
struct Tenure {
  const memory::Allocation* allocation;
  size_t first;
  size_t end;
  uint64_t site = 0;
};

struct GrowingSite {
  int64_t net_bytes = 0;
  // Those in the last level and not in the first.
  std::vector<const memory::Allocation*> added;
  uint64_t key = 0;
  // 0 unless it is sustained.
  double bytes_per_step = 0;
};

// A space's levels, one a step, counting only what is alive at the starts of `span` steps in a row.
class StepLevels {
 public:
  StepLevels(const memory::Space& space, const std::vector<int64_t>& starts_ns, size_t span)
      : count_(starts_ns.size() + 1 - span) {
    size_t first = 0;
    for (const memory::Allocation& one : space.allocations) {
      first = PartitionPointNear(starts_ns, first, [&](int64_t ns) { return ns <= one.made_ns(); });
      const size_t end =
          PartitionPointNear(starts_ns, first, [&](int64_t ns) { return ns < one.end_ns; });
      if (end >= first + span) tenures_.push_back({&one, first, end + 1 - span});
    }
  }

  // Of all, or of one of the sites that FastestSite last tried.
  std::vector<double> Levels(std::optional<uint64_t> site = std::nullopt) const {
    std::vector<int64_t> changes(count_ + 1);
    for (const Tenure& tenure : tenures_) {
      if (site && tenure.site != *site) continue;
      changes[tenure.first] += static_cast<int64_t>(tenure.allocation->bytes());
      changes[tenure.end] -= static_cast<int64_t>(tenure.allocation->bytes());
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    return {changes.begin(), changes.end() - 1};
  }

  // If none grows steadily, the one that added most allocations. Absent if none added any.
  std::optional<GrowingSite> FastestSite(v1::MemoryGrouping grouping, memory::Sites* sites) {
    CheckDeadline();
    std::map<uint64_t, GrowingSite> by_key;
    for (Tenure& tenure : tenures_) {
      tenure.site = sites->KeyOf(*tenure.allocation->made, grouping);
      const bool is_in_last = tenure.end == count_;
      if (is_in_last == (tenure.first == 0)) continue;
      GrowingSite& site = by_key[tenure.site];
      site.key = tenure.site;
      site.net_bytes += (is_in_last ? 1 : -1) * static_cast<int64_t>(tenure.allocation->bytes());
      if (is_in_last) site.added.push_back(tenure.allocation);
    }
    std::vector<GrowingSite> tried;
    for (auto& [key, site] : by_key) {
      if (site.net_bytes > 0) tried.push_back(std::move(site));
    }
    if (tried.empty()) return std::nullopt;
    // One-offs, however large, come last.
    std::stable_sort(tried.begin(), tried.end(), [](const GrowingSite& a, const GrowingSite& b) {
      return std::pair(a.added.size() >= kLeastTrendRises, a.net_bytes) >
             std::pair(b.added.size() >= kLeastTrendRises, b.net_bytes);
    });
    tried.resize(std::min(tried.size(), kSitesTriedForGrowth));
    for (GrowingSite& site : tried) {
      site.bytes_per_step = SustainedGrowthOf(Levels(site.key)).value_or(0);
    }
    return *std::max_element(tried.begin(), tried.end(), [](const auto& a, const auto& b) {
      return std::pair(a.bytes_per_step, a.added.size()) <
             std::pair(b.bytes_per_step, b.added.size());
    });
  }

 private:
  size_t count_;
  std::vector<Tenure> tenures_;
};

std::optional<Growth> GrowthOfLevels(const memory::Space& space, StepLevels steps,
                                     bool may_be_hidden, memory::Sites* sites) {
  const std::vector<double> levels = steps.Levels();
  const std::optional<double> whole = SustainedGrowthOf(levels);
  // Where one site only takes over from another, the whole never rises as far as it does.
  const double most = 2 * LargestRiseOf(levels) / static_cast<double>(levels.size() - 1);
  if (whole ? *whole < kLeastBytesAStep : !may_be_hidden || most < kLeastBytesAStep) return {};
  for (const v1::MemoryGrouping grouping : {sites->BestGrouping(space), v1::MEMORY_GROUPING_SIZE}) {
    const std::optional<GrowingSite> site = steps.FastestSite(grouping, sites);
    if (!site) continue;
    const double rate = whole.value_or(site->bytes_per_step);
    if (rate < kLeastBytesAStep || rate > most) continue;
    return Growth{.space = &space,
                  .bytes_per_step = std::llround(rate),
                  .example = site->added[site->added.size() / 2],
                  .site_bytes_per_step = std::llround(site->bytes_per_step)};
  }
  return std::nullopt;
}

// What each step replaces can vary by far more than a leak adds, so it is left out at first. It
// counts afterwards for a buffer that each step replaces with a larger one.
std::optional<Growth> GrowthOfSpace(const memory::Space& space,
                                    const std::vector<int64_t>& starts_ns, memory::Sites* sites) {
  const std::optional<Growth> kept = GrowthOfLevels(space, {space, starts_ns, 2}, true, sites);
  const std::optional<Growth> all = GrowthOfLevels(space, {space, starts_ns, 1}, false, sites);
  return all && (!kept || all->bytes_per_step / 2 > kept->bytes_per_step) ? all : kept;
}

// Blocks are rounded up, so the driver's memory may grow somewhat faster than the tensors in it.
bool OnlyHoldsTensors(const Growth& growth, const std::vector<Growth>& all) {
  return growth.space->memory_class == v1::MEMORY_CLASS_DEVICE &&
         std::any_of(all.begin(), all.end(), [&](const Growth& other) {
           return other.space->memory_class == v1::MEMORY_CLASS_TENSORS &&
                  other.space->gpu == growth.space->gpu &&
                  growth.bytes_per_step / 2 <= other.bytes_per_step;
         });
}

}  // namespace

std::vector<Growth> FindGrowths(const memory::Ledger& ledger, std::span<const Step> steps,
                                memory::Sites* sites) {
  if (ledger.spaces().empty()) return {};
  std::vector<int64_t> starts_ns;
  starts_ns.reserve(steps.size());
  for (const Step& step : steps) starts_ns.push_back(step.host.start_ns);
  if (starts_ns.size() <= kLeastTrendLevels) return {};

  std::vector<Growth> all;
  for (const memory::Space& space : ledger.spaces()) {
    CheckDeadline();
    if (space.allocations.size() < kLeastTrendRises) continue;
    if (std::optional<Growth> growth = GrowthOfSpace(space, starts_ns, sites)) {
      growth->step_count = std::ssize(starts_ns);
      growth->time = {starts_ns.front(), starts_ns.back()};
      growth->step_ns =
          std::max(growth->time.length_ns(), steps.back().gpu.end_ns - steps.front().gpu.end_ns) /
          (growth->step_count - 1);
      all.push_back(*growth);
    }
  }
  std::vector<Growth> growths;
  for (const Growth& growth : all) {
    if (!OnlyHoldsTensors(growth, all)) growths.push_back(growth);
  }
  std::stable_sort(growths.begin(), growths.end(), [](const Growth& a, const Growth& b) {
    return a.bytes_per_step > b.bytes_per_step;
  });
  return growths;
}

}  // namespace warpline::server
