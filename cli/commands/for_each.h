#pragma once

#include <string>
#include <vector>

#include "cli/output/terminal.h"

namespace warpline::cli {

// Goes on past a failure, and reports each one.
template <typename Action>
Status ForEach(const std::vector<std::string>& items, Action action) {
  Status failure;
  for (const std::string& item : items) {
    Status status = action(item);
    if (status.ok()) continue;
    if (!failure.ok()) PrintMessage("warpline: " + failure.message());
    failure = std::move(status);
  }
  return failure;
}

}  // namespace warpline::cli
