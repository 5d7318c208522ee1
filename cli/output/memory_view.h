// How a report's memory is printed for people.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "warpline/v1/api.pb.h"

namespace warpline::cli {

struct MemoryParts {
  // In the order of the page.
  static constexpr std::array kSections = {"failures", "spaces",      "usage",
                                           "alive",    "never_freed", "paging"};
  // Empty means all that have something to say.
  std::vector<std::string> sections;
  // Each site's whole stack.
  bool stacks = false;
};

// `memory` has a space.
std::string MemoryAsText(const v1::Memory& memory, const MemoryParts& parts, size_t width);

// A summary's line on memory, if it has any. `reference` is how a command can name the report.
std::string MemoryHint(const v1::Summary& summary, const std::string& reference, size_t width);

}  // namespace warpline::cli
