#pragma once

#include <sys/types.h>

#include "agent/cpu/native/module_cache.h"
#include "common/file.h"

namespace warpline::agent {

// Rebuilds from a process's memory the library that `mapping` is a part of, as a file with its
// code, unwind table and exported symbols. This is for one that an upgrade has deleted, which only
// CAP_SYS_ADMIN could open. Invalid if it is too large or makes no sense.
UniqueFd ImageFromMemory(pid_t pid, const Mapping& mapping);

}  // namespace warpline::agent
