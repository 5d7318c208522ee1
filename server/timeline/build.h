#pragma once

#include <functional>

#include "common/file.h"
#include "server/trace/trace.h"

namespace warpline::server {

struct IndexOptions {
  // Gets shares below 1, often. A failure ends the build.
  std::function<Status(double share)> on_progress = [](double /*share*/) { return Status(); };

  // How many slices are sorted in memory at a time.
  size_t run_slices = size_t{1} << 19;
  uint32_t max_lanes = 128;
  // A report with more events of memory gets no rows of bytes.
  uint64_t max_memory_events = 10'000'000;
};

// Writes the timeline index of a .wlr file, which may come from anyone, to a new file at `path`.
// The heap that it takes hardly depends on the number of events, but for those of memory. Its idle
// gaps have no causes until WriteIdleCauses has run.
Status BuildIndex(const File& report, const std::string& path, const IndexOptions& options);

}  // namespace warpline::server
