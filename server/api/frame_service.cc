#include "server/api/frame_service.h"

#include "server/analysis/frames/overview.h"

namespace warpline::server {

void FrameService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &FrameService::GetFrames);
}

Result<v1::Frames> FrameService::GetFrames(const Caller& caller,
                                           const v1::GetFramesRequest& request) {
  ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, request.report()));
  ASSIGN_OR_RETURN(const auto trace, library_->Open(report.id()));
  return OverviewOfFrames(*trace, request);
}

}  // namespace warpline::server
