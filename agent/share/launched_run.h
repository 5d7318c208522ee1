#pragma once

#include <memory>

#include "agent/run/run.h"
#include "agent/share/launcher.h"
#include "warpline/v1/agent.pb.h"

namespace warpline::agent {

struct Launch {
  Launcher launcher;
  v1::OpenRunRequest opening;
  // With CUPTI's path relative to the shared directory.
  v1::HostInfo host;
  std::string socket_path;
  std::string pod_logs;
  // Held while the run lasts, so that its owner can count the copies.
  std::shared_ptr<void> permit;
};

// A run whose program warpline-record starts. It answers the launcher, and never signals anything.
std::unique_ptr<Run> NewLaunchedRun(RunSetting setting, std::string host, Launch launch,
                                    RunPaths paths);

}  // namespace warpline::agent
