#include "server/api/watch_service.h"

#include "common/attach_spec.h"
#include "server/api/paging.h"
#include "server/api/validation.h"

namespace warpline::server {
namespace {

void NoteWatch(const v1::Watch& watch, AuditNote* note) {
  note->SetHost(watch.host());
  note->SetSubject(watch.id());
  note->SetDetail(Format("{}; of {}", watch.rule(), DescribeTarget(watch.spec().attach())));
}

}  // namespace

void WatchService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &WatchService::ListWatches);
  router->Add(v1::ROLE_OPERATOR, this, &WatchService::CreateWatch);
  router->Add(v1::ROLE_OPERATOR, this, &WatchService::DeleteWatch);
}

Result<v1::Watch> WatchService::CreateWatch(const Caller& caller,
                                            const v1::CreateWatchRequest& request,
                                            AuditNote* note) {
  note->SetHost(request.host());
  RETURN_IF_ERROR(ValidateStandingSpec(request.spec()));
  // Nobody can tell now whose processes it will come to follow.
  if (!caller.scope.namespaces().empty() || !caller.scope.users().empty()) {
    return Status(Code::kPermissionDenied,
                  "a token that is confined to namespaces or users cannot put a watch on a host; "
                  "in a namespace, use `warpline watch RULE --pod NAMESPACE/NAME`");
  }
  ASSIGN_OR_RETURN(const v1::Host host, fleet_->Find(request.host(), caller.confinement()));
  RETURN_IF_ERROR(fleet_->CheckFeatures(host.name(), request.spec()));
  v1::Watch watch;
  watch.set_host(host.name());
  watch.set_user(caller.name);
  *watch.mutable_spec() = request.spec();
  // A session stands for the token that it came from.
  const std::string& token = caller.parent_id.empty() ? caller.token_id : caller.parent_id;
  return watches_->Add(std::move(watch), token, [&](const v1::Watch& made) {
    NoteWatch(made, note);
    return note->Commit();
  });
}

Result<v1::ListWatchesResponse> WatchService::ListWatches(const Caller& caller,
                                                          const v1::ListWatchesRequest& request) {
  ASSIGN_OR_RETURN(const ListRange range, RangeOf(request.page()));
  if (!request.host().empty()) {
    RETURN_IF_ERROR(fleet_->Find(request.host(), caller.confinement()).status());
  }
  ASSIGN_OR_RETURN(Listed<v1::Watch> listed,
                   watches_->List(request.host(), range, caller.confinement()));
  v1::ListWatchesResponse response;
  MoveInto(std::move(listed), response.mutable_watches(), &response);
  return response;
}

Result<v1::Watch> WatchService::DeleteWatch(const Caller& caller,
                                            const v1::DeleteWatchRequest& request,
                                            AuditNote* note) {
  ASSIGN_OR_RETURN(v1::Watch watch, watches_->Remove(request.watch(), caller.confinement()));
  NoteWatch(watch, note);
  return watch;
}

}  // namespace warpline::server
