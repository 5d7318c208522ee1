// What a timeline's lanes add up to: when a GPU works, and the overview.
#pragma once

#include <vector>

#include "common/status.h"
#include "server/timeline/lane.h"
#include "server/trace/time_window.h"

namespace warpline::server {

// Visits, in order and some at a time, the longest stretches in which any of the lanes is busy.
Status ForEachBusyStretch(std::span<const Lane> lanes,
                          const std::function<Status(std::span<const TimeWindow>)>& visit);

// Sums over equal parts of a time.
class ActivityOverview {
 public:
  static constexpr size_t kParts = 1024;

  explicit ActivityOverview(const TimeWindow& whole);

  // Both take only times inside the whole.
  void AddBusyTime(const TimeWindow& stretch);
  void AddEvent(int64_t time_ns) { ++sums_[PartAt(time_ns)]; }

  std::vector<float> BusyShares(size_t gpu_count) const;
  std::vector<float> EventShares() const;

 private:
  double PlaceOf(int64_t time_ns) const {
    return static_cast<double>(time_ns - start_ns_) * parts_per_ns_;
  }
  size_t PartAt(int64_t time_ns) const {
    return std::min(kParts - 1, static_cast<size_t>(PlaceOf(time_ns)));
  }

  int64_t start_ns_;
  double parts_per_ns_;
  std::vector<double> sums_ = std::vector<double>(kParts);
};

}  // namespace warpline::server
