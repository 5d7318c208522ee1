#include "server/api/flame_service.h"

#include "server/analysis/flame/flame.h"

namespace warpline::server {

void FlameService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &FlameService::GetFlame);
}

Result<v1::Flame> FlameService::GetFlame(const Caller& caller, const v1::GetFlameRequest& request) {
  flame::FlameBuilder builder(request);
  // It lets go of each trace before the next is opened, as the library asks.
  const auto add = [&](const std::string& reference, bool is_baseline) -> Status {
    ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, reference));
    ASSIGN_OR_RETURN(const auto trace, library_->Open(report.id()));
    return is_baseline ? builder.AddBaseline(*trace) : builder.Add(*trace);
  };
  RETURN_IF_ERROR(add(request.report(), false));
  if (!request.baseline().empty()) {
    RETURN_IF_ERROR(add(request.baseline(), true));
  }
  return std::move(builder).Finish();
}

}  // namespace warpline::server
