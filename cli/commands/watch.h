// `warpline watch` and its subcommands.
#pragma once

#include "cli/client.h"
#include "cli/commands/commands.h"

namespace warpline::cli {

// Each is empty unless its flag was given.
struct RuleOptions {
  std::string range;
  std::string over;
  std::string metric;
  std::string under;
  std::string above;
  std::string lasting;
  std::string every;
  std::string before;
  std::string after;
  std::string cooldown;
  uint32_t max_reports = 0;
};

struct WatchOptions {
  RuleOptions rule;
  // What to watch, where, and what a report holds.
  ProfileOptions profile;
};

// ---- watch.cc

Result<v1::RunSpec> MakeWatchSpec(const WatchOptions& options, bool local, bool standing);
// Returns the exit status, which is a started program's own.
Result<int> Watch(const WatchOptions& options, OutputFormat format);

// ---- standing_watches.cc

Status AddWatch(const WatchOptions& options, OutputFormat format);
Status ListWatches(const std::string& host, OutputFormat format);
Status RemoveWatches(const std::vector<std::string>& ids);

}  // namespace warpline::cli
