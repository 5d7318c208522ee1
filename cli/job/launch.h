#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/rank.h"

namespace warpline::cli {

// By these tags a rank that starts late knows the report that the others have already saved.
constexpr const char* kLaunchTag = "launch";
constexpr const char* kTaskTag = "task";

// A report that carries a launch's id.
struct SavedRanks {
  // Empty if there is no such report.
  std::set<uint32_t> ranks;
  std::vector<std::string> command;
  // Saved after this rank's start, or so shortly before that one launcher can have started both.
  bool is_recent = false;
};

// This process as one of a launcher's. Its program may be a further launcher, with other ranks.
struct Launch {
  static std::optional<Launch> OfThisProcess();

  SavedRanks SavedIn(const std::string& path) const;

  JobRank place;
  // Hex digits, alike on all ranks, and as different from other jobs' as the variables allow.
  std::string id;
  // Whether a rerun may have the same id, as with a fixed MASTER_ADDR and MASTER_PORT.
  bool id_may_repeat = true;
  int64_t started_unix_ns = 0;
};

}  // namespace warpline::cli
