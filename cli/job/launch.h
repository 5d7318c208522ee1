#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/rank.h"

namespace warpline::cli {

// By these tags a rank that starts late knows the report that the others have already saved.
constexpr const char* kLaunchTag = "launch";
constexpr const char* kTaskTag = "task";

// This process as one of a launcher's. Its program may be a further launcher, with other ranks.
struct Launch {
  static std::optional<Launch> OfThisProcess();

  // Whose parts the report at `path` holds. Empty unless it is of this launch.
  std::set<uint32_t> RanksIn(const std::string& path) const;

  JobRank place;
  // Hex digits, alike on all ranks, and as different from other jobs' as the variables allow.
  std::string id;
};

}  // namespace warpline::cli
