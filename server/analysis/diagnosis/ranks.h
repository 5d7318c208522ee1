// How the ranks of a distributed job fare in the time that is judged.
#pragma once

#include "server/analysis/collectives/lateness.h"
#include "server/analysis/collectives/rank_times.h"
#include "server/analysis/diagnosis/scope.h"

namespace warpline::server {

struct JudgedRanks {
  const Collectives* all;
  RankTimes times;
  // Absent unless it costs enough for a finding.
  std::optional<Lateness> lateness;
};

JudgedRanks JudgeRanks(const Trace& trace, const Collectives& all, const Scope& scope);

// Adds the ranks, and the notes on their matching.
void FillInRanks(const Trace& trace, const JudgedRanks& ranks, v1::Diagnosis* diagnosis);

}  // namespace warpline::server
