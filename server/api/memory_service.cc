#include "server/api/memory_service.h"

#include "server/analysis/memory/overview.h"

namespace warpline::server {

void MemoryService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &MemoryService::GetMemory);
}

Result<v1::Memory> MemoryService::GetMemory(const Caller& caller,
                                            const v1::GetMemoryRequest& request) {
  ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, request.report()));
  ASSIGN_OR_RETURN(const auto trace, library_->Open(report.id()));
  return memory::OverviewOfMemory(*trace, request);
}

}  // namespace warpline::server
