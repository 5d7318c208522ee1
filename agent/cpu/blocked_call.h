#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>

#include "common/status.h"

namespace warpline::agent {

// Where a thread sleeps in the kernel.
struct BlockedCall {
  // Neither stops nor wakes the thread. kAborted if it runs, and kPermissionDenied where the agent
  // may not look.
  static Result<BlockedCall> Read(pid_t pid, pid_t tid);
  bool operator==(const BlockedCall&) const = default;

  // The system call, or -1 for a page fault or the like.
  int64_t number = -1;
  std::array<uint64_t, 6> arguments{};
  uint64_t sp = 0;
  uint64_t pc = 0;
};

}  // namespace warpline::agent
