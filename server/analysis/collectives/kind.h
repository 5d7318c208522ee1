// What a communication kernel's label says of the collective that it runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/trace/trace.h"

namespace warpline::server {

struct CollectiveKind {
  enum class Pattern : uint8_t {
    // No rank can end before all have begun, so they end together.
    kAll,
    // Broadcast, reduce, gather and scatter: a rank that only sends may end early.
    kRooted,
    // Sends and receives, whose peers may change from one to the next.
    kPairs,
  };

  // Alike on all ranks of one collective, whichever report they are in.
  uint64_t key = 0;
  // Stands for the communicator; 0 if the source does not name it.
  uint64_t group = 0;
  Pattern pattern = Pattern::kAll;
  // Such as "allreduce"; the kernel's name if neither that nor the source tells.
  std::string operation;
};

// By label: absent for all but communication kernels. It needs only the trace's tables.
std::vector<std::optional<CollectiveKind>> CollectiveKindsOf(const Trace& trace);

}  // namespace warpline::server
