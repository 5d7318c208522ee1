#pragma once

#include <map>

#include "server/runs/fleet.h"

namespace warpline::server {

// The pids that each host is to attach to. A host that is not here gets all of its run's.
using PidsOfHosts = std::map<std::string, std::vector<int>>;

// The hosts of a run on several, as members that are queued, or failed with the reason.
//
// A host that is offline or busy cannot start with the others and is never waited for. Where a
// program is launched on hosts that were named, it may count on every one, so the run is refused.
// Otherwise it goes on without that host. `owner` is the server's, as for RunQueue.
Result<std::vector<v1::Member>> ChooseMembers(Catalog* catalog, Fleet* fleet,
                                              const std::string& owner,
                                              const v1::StartRunRequest& request,
                                              const Confinement& within);

}  // namespace warpline::server
