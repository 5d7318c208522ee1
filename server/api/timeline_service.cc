#include "server/api/timeline_service.h"

#include "common/text.h"
#include "server/timeline/window.h"

namespace warpline::server {

void TimelineService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &TimelineService::GetTimeline);
  router->Add(v1::ROLE_VIEWER, this, &TimelineService::GetTimelineWindow);
}

Result<v1::Timeline> TimelineService::GetTimeline(const Caller& caller,
                                                  const v1::GetTimelineRequest& request) {
  // Long enough for a small report to need one call, and short enough for a progress bar.
  constexpr std::chrono::milliseconds kPatience{500};
  ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, request.report()));
  ASSIGN_OR_RETURN(const TimelineLibrary::State state, timelines_->Poll(report.id(), kPatience));
  v1::Timeline timeline = state.index != nullptr ? state.index->timeline() : v1::Timeline();
  timeline.set_progress(state.progress);
  timeline.set_causes_pending(state.causes_pending);
  if (!state.note.empty()) timeline.add_notes(ToUtf8(state.note));
  return timeline;
}

Result<v1::TimelineWindow> TimelineService::GetTimelineWindow(
    const Caller& caller, const v1::GetTimelineWindowRequest& request) {
  ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, request.report()));
  ASSIGN_OR_RETURN(const auto index, timelines_->Open(report.id()));
  return ReadTimelineWindow(*index, request);
}

}  // namespace warpline::server
