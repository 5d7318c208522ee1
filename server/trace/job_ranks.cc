#include "server/trace/job_ranks.h"

#include <algorithm>
#include <set>

#include "common/rank.h"
#include "common/text.h"

namespace warpline::server {

std::vector<uint32_t> RanksOfTrace(const Trace& trace) {
  std::set<uint32_t> ranks;
  for (const v1::Process& process : trace.processes) {
    if (process.has_rank()) ranks.insert(process.rank());
  }
  return {ranks.begin(), ranks.end()};
}

std::string DescribeMissingRanks(const Trace& trace) {
  uint32_t world_size = 0;
  for (const v1::Process& process : trace.processes) {
    if (process.has_rank()) world_size = std::max(world_size, process.world_size());
  }
  if (world_size > kMaxWorldSize) return {};
  const std::vector<uint32_t> present = RanksOfTrace(trace);
  std::vector<uint32_t> missing;
  for (uint32_t rank = 0; rank < world_size; ++rank) {
    if (!std::binary_search(present.begin(), present.end(), rank)) missing.push_back(rank);
  }
  if (missing.empty()) return {};
  return Format("holds {} of the job's {} ranks, and lacks {}", world_size - missing.size(),
                world_size, DescribeRanks(missing));
}

}  // namespace warpline::server
