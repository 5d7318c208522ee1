#pragma once

#include <memory>

#include "agent/run/run.h"
#include "warpline/v1/live.pb.h"

namespace warpline::agent {

// A run that watches processes which are running now, until they have all exited.
std::unique_ptr<Run> NewAttachedWatch(RunSetting setting, v1::RunSpec spec, std::string id);

// Follows processes as they come and go, until it is cancelled. It is in no RunTable.
std::unique_ptr<Run> NewStandingWatch(RunSetting setting, const v1::Watch& watch);

}  // namespace warpline::agent
