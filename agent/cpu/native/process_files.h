// Opens files as a process sees them. The agent may be root and the process hostile, so a path is
// never enough: these give only regular files that the process mapped or that its user may read.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <span>
#include <string>

#include "agent/cpu/native/module_cache.h"
#include "common/file.h"

namespace warpline::agent {

// A process's root directory, which stays usable after the process has exited.
struct ProcessRoot {
  // The agent's own root, and no user, if the process is gone.
  static ProcessRoot Of(pid_t pid);

  // Neither ".." nor a symbolic link leads out of the root.
  UniqueFd OpenReadable(const std::string& path) const;
  UniqueFd OpenMapped(pid_t pid, const Mapping& mapping) const;

  UniqueFd directory;
  uid_t user = static_cast<uid_t>(-1);
  // Equal for processes that see the same files.
  std::string identity;
};

// A copy of the agent's own, which is every 64-bit process's.
UniqueFd OpenVdso();

// Copies `pieces` end to end, up to the first that is not mapped. Returns the bytes copied, or -1
// with errno set.
ssize_t ReadProcessPieces(pid_t pid, std::span<const iovec> pieces, void* into, size_t size);
bool ReadProcessMemory(pid_t pid, uint64_t address, void* into, size_t size);

}  // namespace warpline::agent
