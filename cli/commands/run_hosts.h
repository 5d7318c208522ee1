// The hosts of a run, as `profile` chooses them and as messages name them.
#pragma once

#include "cli/commands/commands.h"
#include "warpline/v1/api.pb.h"

namespace warpline::cli {

// Whether the run is for this machine, with a server and an agent of its own.
Result<bool> IsLocalRun(const ProfileOptions& options);
// For any other. It refuses what the request's spec cannot do on several hosts.
Status SetHostsOfRun(const ProfileOptions& options, v1::StartRunRequest* request);

// The run's host, or those of its members that have not ended.
std::string DescribeOpenHosts(const v1::Run& run);

}  // namespace warpline::cli
