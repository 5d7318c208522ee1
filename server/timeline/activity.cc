#include "server/timeline/activity.h"

namespace warpline::server {
namespace {

constexpr size_t kStretchesAtOnce = 4096;

struct LaneCursor {
  int64_t start_ns;
  const Lane* lane;
  uint32_t index;
};

std::vector<float> SharesOfSums(const std::vector<double>& sums, double whole) {
  std::vector<float> shares;
  shares.reserve(sums.size());
  for (const double sum : sums) shares.push_back(static_cast<float>(std::min(1.0, sum / whole)));
  return shares;
}

}  // namespace

Status ForEachBusyStretch(std::span<const Lane> lanes,
                          const std::function<Status(std::span<const TimeWindow>)>& visit) {
  const auto later = [](const LaneCursor& a, const LaneCursor& b) {
    return a.start_ns > b.start_ns;
  };
  std::vector<LaneCursor> heap;
  for (const Lane& lane : lanes) heap.push_back({lane[0].start_ns, &lane, 0});
  std::make_heap(heap.begin(), heap.end(), later);
  std::vector<TimeWindow> stretches;
  while (!heap.empty()) {
    std::pop_heap(heap.begin(), heap.end(), later);
    LaneCursor cursor = heap.back();
    heap.pop_back();
    const int64_t rival_ns = heap.empty() ? INT64_MAX : heap.front().start_ns;
    cursor.index = cursor.lane->ForEachWhile(cursor.index, [&](const Slice& slice) {
      cursor.start_ns = slice.start_ns;
      if (slice.start_ns > rival_ns || stretches.size() > kStretchesAtOnce) return false;
      if (stretches.empty() || slice.start_ns > stretches.back().end_ns) {
        stretches.push_back({slice.start_ns, slice.end_ns()});
      } else {
        stretches.back().end_ns = std::max(stretches.back().end_ns, slice.end_ns());
      }
      return true;
    });
    if (cursor.index < cursor.lane->size()) {
      heap.push_back(cursor);
      std::push_heap(heap.begin(), heap.end(), later);
    }
    if (stretches.size() <= kStretchesAtOnce) continue;
    // The last may still grow.
    RETURN_IF_ERROR(visit(std::span(stretches).first(kStretchesAtOnce)));
    stretches.erase(stretches.begin(), stretches.end() - 1);
  }
  return visit(stretches);
}

ActivityOverview::ActivityOverview(const TimeWindow& whole)
    : start_ns_(whole.start_ns),
      parts_per_ns_(kParts / static_cast<double>(std::max<int64_t>(1, whole.length_ns()))) {}

void ActivityOverview::AddBusyTime(const TimeWindow& stretch) {
  double from = PlaceOf(stretch.start_ns);
  const size_t last = PartAt(stretch.end_ns);
  for (size_t part = PartAt(stretch.start_ns); part < last; ++part) {
    const auto end = static_cast<double>(part + 1);
    sums_[part] += end - from;
    from = end;
  }
  sums_[last] += PlaceOf(stretch.end_ns) - from;
}

std::vector<float> ActivityOverview::BusyShares(size_t gpu_count) const {
  return SharesOfSums(sums_, static_cast<double>(gpu_count));
}

std::vector<float> ActivityOverview::EventShares() const {
  return SharesOfSums(sums_, std::max(1.0, *std::max_element(sums_.begin(), sums_.end())));
}

}  // namespace warpline::server
