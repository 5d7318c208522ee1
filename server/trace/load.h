#pragma once

#include <functional>
#include <string>

#include "common/file.h"
#include "server/trace/trace.h"

namespace warpline::server {

// Reads a .wlr file, which may come from anyone.
Result<Trace> LoadTrace(const std::string& path);

struct TraceStream {
  // In the file's order. Their ids and times have been checked.
  std::function<Status(std::span<const Slice>)> on_slices;
  std::function<Status(double share)> on_progress;
};

// The same, but the slices go to `stream` and are not kept: the result's tracks are empty.
Result<Trace> StreamTrace(const File& file, const TraceStream& stream);

}  // namespace warpline::server
