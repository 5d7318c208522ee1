#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "agent/cpu/native/module_cache.h"

namespace warpline::agent {

// A line of /proc/PID/maps.
struct MapsEntry : Mapping {
  bool Holds(uint64_t address) const { return address - start < length; }

  bool writable = false;
  bool executable = false;
};

// In order of address. Empty if the process is gone, or may not be looked at.
std::vector<MapsEntry> ReadMapsEntries(pid_t pid);

}  // namespace warpline::agent
