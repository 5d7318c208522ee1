#pragma once

#include "server/api/router.h"
#include "server/runs/fleet.h"
#include "server/runs/group_hosts.h"

namespace warpline::server {

// Implements the call that lists the hosts' GPU processes.
class ProcessService {
 public:
  explicit ProcessService(Fleet* fleet) : fleet_(fleet) {}
  void AddTo(Router* router);

 private:
  Result<v1::ProcessList> ListProcesses(const Caller& caller,
                                        const v1::ListProcessesRequest& request);

  Fleet* fleet_;
};

// The host on which the caller may attach to `target`, which must be connected: by the time that it
// came back, a pid could be another process's. For a token that is confined to namespaces or users
// it asks the host, and fails unless the scope covers every process that `target` names.
Result<v1::Host> FindHostToAttach(Fleet* fleet, const Caller& caller, const std::string& host,
                                  const v1::AttachTarget& target);

// For a token that is confined to users, the same check of a run on several hosts. Such a token
// cannot watch running processes, since a watch also follows those that appear later.
Status CheckUsersCover(Fleet* fleet, const Caller& caller, const v1::StartRunRequest& request);

// For a run on several hosts that names pids: gives each to the hosts that list it, or to all if
// none does. A token that is confined to users gets only listed processes of those users.
Result<PidsOfHosts> ShareOutPids(Fleet* fleet, const Caller& caller,
                                 const v1::StartRunRequest& request);

}  // namespace warpline::server
