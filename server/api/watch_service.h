#pragma once

#include "server/api/router.h"
#include "server/watches/watch_list.h"

namespace warpline::server {

// Implements the calls about standing watches.
class WatchService {
 public:
  WatchService(Fleet* fleet, WatchList* watches) : fleet_(fleet), watches_(watches) {}
  void AddTo(Router* router);

 private:
  Result<v1::Watch> CreateWatch(const Caller& caller, const v1::CreateWatchRequest& request,
                                AuditNote* note);
  Result<v1::ListWatchesResponse> ListWatches(const Caller& caller,
                                              const v1::ListWatchesRequest& request);
  Result<v1::Watch> DeleteWatch(const Caller& caller, const v1::DeleteWatchRequest& request,
                                AuditNote* note);

  Fleet* fleet_;
  WatchList* watches_;
};

}  // namespace warpline::server
