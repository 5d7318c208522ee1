#pragma once

#include <sys/types.h>

#include <string>

#include "warpline/v1/live.pb.h"

namespace warpline::agent {

// A process as it was when it was found.
struct FoundProcess {
  pid_t pid() const { return info.pid(); }
  // False once it has exited, even if its pid is another's by now.
  bool IsAlive() const;
  // "process 4242 (python3)"
  std::string Title() const;

  v1::GpuProcess info;
  uint64_t start_ticks = 0;
  // The policy names its user.
  bool allowed = false;
};

}  // namespace warpline::agent
