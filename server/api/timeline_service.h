#pragma once

#include "server/access/visible_reports.h"
#include "server/api/router.h"
#include "server/library/timeline_library.h"

namespace warpline::server {

// Implements the calls of api.proto that draw a timeline.
class TimelineService {
 public:
  TimelineService(VisibleReports reports, TimelineLibrary* timelines)
      : reports_(reports), timelines_(timelines) {}
  void AddTo(Router* router);

 private:
  Result<v1::Timeline> GetTimeline(const Caller& caller, const v1::GetTimelineRequest& request);
  Result<v1::TimelineWindow> GetTimelineWindow(const Caller& caller,
                                               const v1::GetTimelineWindowRequest& request);

  VisibleReports reports_;
  TimelineLibrary* timelines_;
};

}  // namespace warpline::server
