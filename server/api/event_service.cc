#include "server/api/event_service.h"

#include "server/timeline/events/queries.h"

namespace warpline::server {

void EventService::AddTo(Router* router) {
  router->Add(v1::ROLE_OPERATOR, this, &EventService::GetEvent);
  router->Add(v1::ROLE_OPERATOR, this, &EventService::Search);
  router->Add(v1::ROLE_OPERATOR, this, &EventService::List);
  router->Add(v1::ROLE_OPERATOR, this, &EventService::Summarize);
}

Result<v1::EventDetails> EventService::GetEvent(const Caller&, const v1::GetEventRequest& request) {
  ASSIGN_OR_RETURN(const auto index, timelines_->Open(request.report()));
  return DescribeEvent(*index, request.id());
}

Result<v1::SearchEventsResponse> EventService::Search(const Caller&,
                                                      const v1::SearchEventsRequest& request) {
  ASSIGN_OR_RETURN(const auto index, timelines_->Open(request.report()));
  return SearchEvents(*index, request);
}

Result<v1::ListEventsResponse> EventService::List(const Caller&,
                                                  const v1::ListEventsRequest& request) {
  ASSIGN_OR_RETURN(const auto index, timelines_->Open(request.report()));
  return ListEvents(*index, request);
}

Result<v1::Table> EventService::Summarize(const Caller&,
                                          const v1::SummarizeSelectionRequest& request) {
  ASSIGN_OR_RETURN(const auto index, timelines_->Open(request.report()));
  return SummarizeSelection(*index, request.selection());
}

}  // namespace warpline::server
