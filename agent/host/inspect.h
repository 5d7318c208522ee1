#pragma once

#include <string>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

struct InspectOptions {
  // If set, judge from ROOT/proc alone.
  std::string root;
  // The libcupti to use instead of searching for one.
  std::string cupti_path;
  bool probe_counters = false;
};

// Loads vendor libraries for good, so it belongs in a short-lived process.
Result<v1::HostInfo> InspectHost(const InspectOptions& options);

}  // namespace warpline::agent
