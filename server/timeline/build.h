#pragma once

#include <functional>
#include <memory>

#include "common/file.h"
#include "server/trace/trace.h"

namespace warpline::server {

struct IndexOptions {
  // The same report in memory, from which idle gaps get their causes. It is asked for only if the
  // report has GPU work and at most `max_diagnosed_events`.
  std::function<Result<std::shared_ptr<const Trace>>()> load_trace;
  // Gets shares below 1, often. A failure ends the build.
  std::function<Status(double share)> on_progress = [](double /*share*/) { return Status(); };

  uint64_t max_diagnosed_events = 3'000'000;
  // How many slices are sorted in memory at a time.
  size_t run_slices = size_t{1} << 19;
  uint32_t max_lanes = 128;
};

// Writes the timeline index of a .wlr file, which may come from anyone, to a new file at `path`.
// The heap that it takes hardly depends on the number of events.
Status BuildIndex(const File& report, const std::string& path, const IndexOptions& options);

}  // namespace warpline::server
