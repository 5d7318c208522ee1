#pragma once

#include <memory>

#include "agent/run/run.h"

namespace warpline::agent {

// A run that records processes which are already running, and never signals them.
std::unique_ptr<Run> NewAttachedRun(RunSetting setting, std::string host, v1::RunSpec spec,
                                    RunPaths paths);

}  // namespace warpline::agent
