#pragma once

#include <string>

#include "cli/output/table.h"

namespace warpline::cli {

struct HistoryOptions {
  std::string host;
  std::string since;
  // 0 means the server's default.
  uint32_t points = 0;
};
Status ShowHistory(const HistoryOptions& options, OutputFormat format);

}  // namespace warpline::cli
