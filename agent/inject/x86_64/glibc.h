#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "agent/cpu/native/maps.h"
#include "common/status.h"

namespace warpline::agent {

// Where a process has the parts of glibc that an injection uses. A process that lies about them
// only harms itself: the agent runs none of it.
struct Glibc {
  static Result<Glibc> Find(pid_t pid, ModuleCache* modules);

  // The thread that holds one of the loader's locks now, by its id inside the process, or 0.
  pid_t LoaderLockHolder(pid_t pid) const;

  MapsEntry code;
  uint64_t mmap = 0;
  uint64_t munmap = 0;
  uint64_t syscall = 0;
  uint64_t errno_location = 0;
  // Makes rt_sigreturn: signal handlers return here.
  uint64_t restorer = 0;

  // Before 2.34 libc has only its private versions of these two, and libdl may not be loaded. They
  // leave dlerror's state alone, and give no reason for a failure.
  uint64_t dlopen = 0;
  uint64_t dlsym = 0;
  uint64_t dlopen_flags = 0;
  uint64_t dlerror = 0;
  // From a thread's errno to its pointer to dlerror's state.
  std::optional<int64_t> dlerror_state_offset;

  // The loader's _rtld_global, or 0.
  uint64_t loader_state = 0;
};

}  // namespace warpline::agent
