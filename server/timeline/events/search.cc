#include "server/timeline/events/queries.h"
#include "server/timeline/events/selected.h"

namespace warpline::server {

Result<v1::SearchEventsResponse> SearchEvents(const TimelineIndex& index,
                                              const v1::SearchEventsRequest& request) {
  if (request.text().empty()) return Status(Code::kInvalidArgument, "a search needs some text");
  v1::Selection everywhere;
  everywhere.set_start_ns(-kMaxTimeNs);
  everywhere.set_end_ns(kMaxTimeNs);
  everywhere.set_text(request.text());
  ASSIGN_OR_RETURN(const SelectedEvents matches, SelectedEvents::Of(index, everywhere));

  using Position = std::pair<int64_t, SlicePlace>;
  Position from = {request.from_ns(), {}};
  if (request.has_after()) {
    ASSIGN_OR_RETURN(from.second, PlaceOfEvent(index, request.after()));
    from.first = index.SliceAt(from.second).start_ns;
  }
  // The first and last match on each side of `from`.
  struct Side {
    std::optional<Position> first;
    std::optional<Position> last;
  };
  Side before;
  Side after;
  uint64_t count = 0;
  matches.ForEach([&](const SlicePlace& place, const Slice& slice) {
    ++count;
    const Position here = {slice.start_ns, place};
    // The event itself comes last in either direction.
    const bool is_before = here == from ? request.has_after() && !request.backwards() : here < from;
    Side& side = is_before ? before : after;
    if (!side.first || here < *side.first) side.first = here;
    if (!side.last || here > *side.last) side.last = here;
  });

  const std::optional<Position>& next = request.backwards() ? before.last : after.first;
  const std::optional<Position>& wrapped = request.backwards() ? after.last : before.first;
  v1::SearchEventsResponse response;
  response.set_match_count(count);
  if (const std::optional<Position>& found = next ? next : wrapped) {
    *response.mutable_event() = EventAt(index, found->second);
  }
  return response;
}

}  // namespace warpline::server
