// `warpline ps`, and the part of `profile` that attaches.
#pragma once

#include "cli/client.h"
#include "cli/commands/commands.h"

namespace warpline::cli {

struct ProcessOptions {
  std::string host;
  // KEY=VALUE.
  std::vector<std::string> selector;
  std::string pod;
  std::string job;
};
Status ListProcesses(const ProcessOptions& options, OutputFormat format);

bool Attaches(const ProfileOptions& options);
// Completes a spec that has all its other options.
Status SetAttachTarget(const ProfileOptions& options, v1::RunSpec* spec);
// For a pod or a job, unless the request names its hosts: makes it go where the processes are.
Status FindHostsOfTarget(const Client& client, v1::StartRunRequest* request);

}  // namespace warpline::cli
