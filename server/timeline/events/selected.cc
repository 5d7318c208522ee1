#include "server/timeline/events/selected.h"

#include <algorithm>
#include <set>

#include "common/deadline.h"
#include "common/text.h"
#include "server/trace/plain_name.h"

namespace warpline::server {
namespace {

constexpr size_t kMaxSoughtBytes = 1000;

Status CheckHoldsEvents(const TimelineIndex& index, uint32_t row) {
  if (index.IsShown(row) && !index.IsCounter(row)) return {};
  return Error(Code::kNotFound, "the timeline has no row {} of events", row);
}

std::vector<uint8_t> LabelsHolding(const Trace& tables, const std::string& text) {
  std::vector<uint8_t> named(tables.labels.size(), 1);
  if (text.empty()) return named;

  // Many labels share a kernel's long name.
  std::map<std::pair<uint32_t, uint32_t>, bool> known;
  for (size_t id = 0; id < named.size(); ++id) {
    CheckDeadlineAt(id);
    const v1::Label& label = tables.labels[id];
    const auto [entry, added] = known.try_emplace({label.annotation().domain(), label.name()});
    if (added) entry->second = NameHolds(tables.FullNameOf(label), text);
    named[id] = entry->second ? 1 : 0;
  }
  return named;
}

}  // namespace

Result<SlicePlace> PlaceOfEvent(const TimelineIndex& index, const v1::EventId& id) {
  RETURN_IF_ERROR(CheckHoldsEvents(index, id.row()));
  if (id.lane() >= index.LaneCount(id.row()) ||
      id.index() >= index.LaneAt(id.row(), id.lane()).size()) {
    return Error(Code::kNotFound, "the timeline has no event {}.{}.{}", id.row(), id.lane(),
                 id.index());
  }
  return SlicePlace{id.row(), id.lane(), id.index()};
}

v1::Event EventAt(const TimelineIndex& index, const SlicePlace& place) {
  const Slice slice = index.SliceAt(place);
  v1::Event event;
  event.mutable_id()->set_row(place.row);
  event.mutable_id()->set_lane(place.lane);
  event.mutable_id()->set_index(place.index);
  event.set_start_ns(slice.start_ns);
  event.set_duration_ns(slice.duration_ns);
  *event.mutable_label() = index.DescribeLabel(slice.label);
  return event;
}

Result<SelectedEvents> SelectedEvents::Of(const TimelineIndex& index,
                                          const v1::Selection& selection) {
  if (selection.end_ns() < selection.start_ns()) {
    return Status(Code::kInvalidArgument, "the selection ends before it starts");
  }
  if (selection.text().size() > kMaxSoughtBytes) {
    return Error(Code::kInvalidArgument, "a search holds at most {} bytes", kMaxSoughtBytes);
  }
  SelectedEvents events;
  events.index_ = &index;
  events.time_ = {std::clamp(selection.start_ns(), -kMaxTimeNs, kMaxTimeNs),
                  std::clamp(selection.end_ns(), -kMaxTimeNs, kMaxTimeNs)};
  for (const uint32_t row : std::set(selection.rows().begin(), selection.rows().end())) {
    RETURN_IF_ERROR(CheckHoldsEvents(index, row));
    events.rows_.push_back(row);
  }
  for (const v1::TimelineRow& row : index.timeline().rows()) {
    const bool fills_gaps =
        row.kind() == v1::ROW_KIND_IDLE || row.kind() == v1::ROW_KIND_THREAD_STATE;
    if (selection.rows().empty() && !fills_gaps && !index.IsCounter(row.id())) {
      events.rows_.push_back(row.id());
    }
  }
  events.named_ = LabelsHolding(index.tables(), selection.text());
  return events;
}

}  // namespace warpline::server
