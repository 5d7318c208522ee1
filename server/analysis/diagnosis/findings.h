#pragma once

#include <vector>

#include "server/analysis/diagnosis/rule.h"

namespace warpline::server {

// A smaller saving is within what the replay can tell.
constexpr int kLeastSavingPercent = 3;

// The most that any GPU has to give. No cure makes a kernel faster, so whatever a replay wins
// beyond this comes from a dependency that the trace does not show.
struct SpareTime {
  int64_t idle_ns = 0;
  int64_t copy_ns = 0;
};

// Runs every rule, replays its cure, and merges the findings that win the same time. Largest saving
// first.
std::vector<v1::Finding> RankFindings(const Case& seen, const SpareTime& spare);

}  // namespace warpline::server
