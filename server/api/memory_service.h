#pragma once

#include "server/access/visible_reports.h"
#include "server/api/router.h"
#include "server/library/report_library.h"

namespace warpline::server {

// Implements GetMemory of api.proto.
class MemoryService {
 public:
  MemoryService(VisibleReports reports, ReportLibrary* library)
      : reports_(reports), library_(library) {}
  void AddTo(Router* router);

 private:
  Result<v1::Memory> GetMemory(const Caller& caller, const v1::GetMemoryRequest& request);

  VisibleReports reports_;
  ReportLibrary* library_;
};

}  // namespace warpline::server
