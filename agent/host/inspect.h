#pragma once

#include <string>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

struct LiveFacts;

struct InspectOptions {
  // If set, judge from ROOT/proc alone, and list the GPUs in ROOT/sys.
  std::string root;
  // The libcupti to use instead of searching for one.
  std::string cupti_path;
  bool probe_counters = false;
  // A run waits for the answer, and holds the turn on the GPU.
  bool for_run = false;
  // Load the Vulkan and OpenCL drivers to list them, which is too slow for a run's start.
  bool list_drivers = false;
};

// Loads vendor libraries for good, so it belongs in a short-lived process.
Result<v1::HostInfo> InspectHost(const InspectOptions& options);
// The same, before it is judged.
Result<LiveFacts> ObserveHost(const InspectOptions& options);

// Empty if `host` has none of that id.
v1::Check FindCheck(const v1::HostInfo& host, std::string_view id);
// Whether it is known to stand in the way.
bool IsRefused(const v1::Check& check);

}  // namespace warpline::agent
