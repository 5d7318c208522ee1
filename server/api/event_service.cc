#include "server/api/event_service.h"

#include "server/timeline/events/queries.h"

namespace warpline::server {

void EventService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &EventService::GetEvent);
  router->Add(v1::ROLE_VIEWER, this, &EventService::Search);
  router->Add(v1::ROLE_VIEWER, this, &EventService::List);
  router->Add(v1::ROLE_VIEWER, this, &EventService::Summarize);
}

Result<std::shared_ptr<const TimelineIndex>> EventService::Open(const Caller& caller,
                                                                const std::string& reference) {
  ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, reference));
  return timelines_->Open(report.id());
}

Result<v1::EventDetails> EventService::GetEvent(const Caller& caller,
                                                const v1::GetEventRequest& request) {
  ASSIGN_OR_RETURN(const auto index, Open(caller, request.report()));
  return DescribeEvent(*index, request.id());
}

Result<v1::SearchEventsResponse> EventService::Search(const Caller& caller,
                                                      const v1::SearchEventsRequest& request) {
  ASSIGN_OR_RETURN(const auto index, Open(caller, request.report()));
  return SearchEvents(*index, request);
}

Result<v1::ListEventsResponse> EventService::List(const Caller& caller,
                                                  const v1::ListEventsRequest& request) {
  ASSIGN_OR_RETURN(const auto index, Open(caller, request.report()));
  return ListEvents(*index, request);
}

Result<v1::Table> EventService::Summarize(const Caller& caller,
                                          const v1::SummarizeSelectionRequest& request) {
  ASSIGN_OR_RETURN(const auto index, Open(caller, request.report()));
  return SummarizeSelection(*index, request.selection());
}

}  // namespace warpline::server
