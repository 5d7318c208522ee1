#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace warpline::agent {

// A process or thread, from /proc/PID/stat.
struct ProcStat {
  // Absent if there is no such process.
  static std::optional<ProcStat> Read(pid_t pid);

  std::string name;
  pid_t parent = 0;
  bool exited = false;
  // Tells this process from a later one with the same pid.
  uint64_t start_ticks = 0;
};

// The id that a process or thread has in its own PID namespace; 0 if that is this process's too.
pid_t InnerPid(pid_t pid);

}  // namespace warpline::agent
