// What the queries share: naming an event, and walking a selection.
#pragma once

#include <vector>

#include "common/deadline.h"
#include "common/status.h"
#include "server/timeline/index.h"

namespace warpline::server {

// Fails unless it is a slice of a shown row.
Result<SlicePlace> PlaceOfEvent(const TimelineIndex& index, const v1::EventId& id);
v1::Event EventAt(const TimelineIndex& index, const SlicePlace& place);

class SelectedEvents {
 public:
  static Result<SelectedEvents> Of(const TimelineIndex& index, const v1::Selection& selection);

  // Calls `visit(place, slice)` lane by lane. With `latest_first`, a lane's later stretches come
  // before its earlier ones.
  template <typename Visit>
  void ForEach(Visit visit, bool latest_first = false) const {
    constexpr uint32_t kStretch = 16 * kBlockSlices;
    for (const uint32_t row : rows_) {
      for (uint32_t number = 0; number < index_->LaneCount(row); ++number) {
        const Lane lane = index_->LaneAt(row, number);
        const auto check = [&](uint32_t at, const Slice& slice) {
          CheckDeadlineAt(at);
          if (named_[slice.label] != 0 &&
              (slice.end_ns() > time_.start_ns || slice.start_ns >= time_.start_ns)) {
            visit(SlicePlace{row, number, at}, slice);
          }
        };
        const uint32_t first =
            std::min(lane.FirstEndingAfter(time_.start_ns), lane.FirstStartingFrom(time_.start_ns));
        uint32_t end = lane.FirstStartingFrom(time_.end_ns);
        for (; latest_first && end > first + kStretch; end -= kStretch) {
          lane.ForEach(end - kStretch, end, check);
        }
        lane.ForEach(first, end, check);
      }
    }
  }

  const std::vector<uint32_t>& rows() const { return rows_; }
  void KeepRows(std::vector<uint32_t> rows) { rows_ = std::move(rows); }
  const TimeWindow& time() const { return time_; }

 private:
  const TimelineIndex* index_ = nullptr;
  TimeWindow time_;
  std::vector<uint32_t> rows_;
  // By label: whether its name holds the text.
  std::vector<uint8_t> named_;
};

}  // namespace warpline::server
