#pragma once

#include "server/access/visible_reports.h"
#include "server/api/router.h"
#include "server/library/report_library.h"

namespace warpline::server {

// Implements GetFrames of api.proto.
class FrameService {
 public:
  FrameService(VisibleReports reports, ReportLibrary* library)
      : reports_(reports), library_(library) {}
  void AddTo(Router* router);

 private:
  Result<v1::Frames> GetFrames(const Caller& caller, const v1::GetFramesRequest& request);

  VisibleReports reports_;
  ReportLibrary* library_;
};

}  // namespace warpline::server
