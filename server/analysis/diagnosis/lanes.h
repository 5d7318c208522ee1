#pragma once

#include <vector>

#include "server/trace/trace.h"

namespace warpline::server {

// Threads and the streams that they feed. Threads that feed one stream are taken to hand over to
// each other, as PyTorch's main and backward threads do. Threads that share none run side by side.
struct Lane {
  uint32_t process = 0;
  // It does under a tenth of what another lane does on its GPU, as a logger or a prefetcher does.
  bool minor = false;
};

struct Lanes {
  std::vector<Lane> lanes;
  // For the tracks of calls and of streams.
  std::vector<uint32_t> lane_of_track;
};

Lanes FindLanes(const Trace& trace);

}  // namespace warpline::server
