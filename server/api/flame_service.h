#pragma once

#include "server/access/visible_reports.h"
#include "server/api/router.h"
#include "server/library/report_library.h"

namespace warpline::server {

// Implements GetFlame of api.proto.
class FlameService {
 public:
  FlameService(VisibleReports reports, ReportLibrary* library)
      : reports_(reports), library_(library) {}
  void AddTo(Router* router);

 private:
  Result<v1::Flame> GetFlame(const Caller& caller, const v1::GetFlameRequest& request);

  VisibleReports reports_;
  ReportLibrary* library_;
};

}  // namespace warpline::server
