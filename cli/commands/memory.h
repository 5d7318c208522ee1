// `warpline memory`.
#pragma once

#include <optional>
#include <string>

#include "cli/output/memory_view.h"
#include "cli/output/table.h"
#include "common/status.h"

namespace warpline::cli {

struct MemoryOptions {
  std::string report;
  std::string gpu;
  // The last word of a v1::MemoryClass, and of a v1::MemoryGrouping. Empty lets the server choose.
  std::string memory_class;
  std::string grouping;
  // "peak", "end" or a time.
  std::string at = "peak";
  // The chart's "START/END".
  std::string time;
  // Rows of each list; 0 means the most. Without it, a few in a table and the most in CSV and JSON.
  std::optional<uint32_t> limit;
  MemoryParts parts;
};
Status ShowMemory(const MemoryOptions& options, OutputFormat format);

// As many as GetMemory lists.
constexpr uint32_t kMostMemoryRows = 1000;

}  // namespace warpline::cli
