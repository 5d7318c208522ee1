#pragma once

#include "server/api/router.h"
#include "server/library/timeline_library.h"

namespace warpline::server {

// Implements the calls of api.proto that ask about a timeline's events.
class EventService {
 public:
  explicit EventService(TimelineLibrary* timelines) : timelines_(timelines) {}
  void AddTo(Router* router);

 private:
  Result<v1::EventDetails> GetEvent(const Caller& caller, const v1::GetEventRequest& request);
  Result<v1::SearchEventsResponse> Search(const Caller& caller,
                                          const v1::SearchEventsRequest& request);
  Result<v1::ListEventsResponse> List(const Caller& caller, const v1::ListEventsRequest& request);
  Result<v1::Table> Summarize(const Caller& caller, const v1::SummarizeSelectionRequest& request);

  TimelineLibrary* timelines_;
};

}  // namespace warpline::server
