#include "server/analysis/steady_state.h"

#include <algorithm>
#include <unordered_map>

namespace warpline::server {
namespace {

constexpr size_t kLeastRuns = 3;

struct Occurrences {
  size_t count = 0;
  size_t first = 0;
  size_t last = 0;
};

}  // namespace

std::optional<TimeWindow> FindSteadyState(std::span<const GpuWork> work) {
  std::unordered_map<uint32_t, Occurrences> by_name;
  for (size_t i = 0; i < work.size(); ++i) {
    Occurrences& seen = by_name[work[i].name];
    if (seen.count++ == 0) seen.first = i;
    seen.last = i;
  }

  // What recurs runs in both halves of the work; what runs in only one is a phase of its own.
  const size_t middle = work.size() / 2;
  size_t begin = 0;
  size_t end = 0;
  for (const auto& [name, seen] : by_name) {
    if (seen.count < kLeastRuns || seen.first >= middle || seen.last < middle) continue;
    begin = std::max(begin, seen.first + 1);
    end = std::max(end, seen.last + 1);
  }
  if (end == 0 || 2 * (end - begin) < work.size()) return std::nullopt;
  return SpanOf(work.subspan(begin, end - begin));
}

}  // namespace warpline::server
