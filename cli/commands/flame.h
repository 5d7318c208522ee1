// `warpline flame`, and what `show` and `profile` print of it.
#pragma once

#include "cli/client.h"
#include "cli/commands/commands.h"

namespace warpline::cli {

struct FlameOptions {
  // The report, the filters and the limit, which `stats` has too.
  StatsOptions chosen;
  std::vector<uint32_t> threads;
  std::string baseline;
  std::string search;
  bool gpu_idle = false;
  bool blocked = false;
  bool wall = false;
  bool python = false;
  bool lines = false;
  bool by_thread = false;
  bool top_down = false;
  bool bottom_up = false;
  bool folded = false;
};
Status Flame(const FlameOptions& options, OutputFormat format);

// Empty without samples. `reference` is how a further command can name the report.
Result<std::string> SampleSummaryAsText(const Client& client, const v1::Report& report,
                                        const std::string& reference);

}  // namespace warpline::cli
