#pragma once

#include "server/api/router.h"
#include "server/library/timeline_library.h"

namespace warpline::server {

// Implements the calls of api.proto that draw a timeline.
class TimelineService {
 public:
  explicit TimelineService(TimelineLibrary* timelines) : timelines_(timelines) {}
  void AddTo(Router* router);

 private:
  Result<v1::Timeline> GetTimeline(const Caller& caller, const v1::GetTimelineRequest& request);
  Result<v1::TimelineWindow> GetTimelineWindow(const Caller& caller,
                                               const v1::GetTimelineWindowRequest& request);

  TimelineLibrary* timelines_;
};

}  // namespace warpline::server
