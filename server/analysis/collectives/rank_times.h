#pragma once

#include <functional>

#include "server/analysis/collectives/collectives.h"
#include "warpline/v1/diagnosis.pb.h"

namespace warpline::server {

struct RankTimes {
  // By participant. `collective_count` is of those that were matched; the times are of all.
  std::vector<v1::RankTime> ranks;
  uint64_t kernel_count = 0;
  uint64_t unmatched_count = 0;
};

RankTimes SumRankTimes(const Trace& trace, const Collectives& all,
                       const std::function<bool(const CollectiveKernel&)>& is_wanted);

}  // namespace warpline::server
