#pragma once

#include "agent/link/link.h"
#include "common/health_port.h"

namespace warpline::agent {

// Serves the agent's health and metrics. Null if `address` is empty.
Result<std::unique_ptr<HealthPort>> StartMonitor(const std::string& address, const Link* link,
                                                 const RunTable* runs, DiskBudget* budget);

}  // namespace warpline::agent
