#include "server/trace/whereabouts.h"

#include "common/text.h"
#include "server/trace/job_ranks.h"

namespace warpline::server {

size_t CountRanks(const Trace& trace) { return RanksOfTrace(trace).size(); }

std::vector<std::optional<uint32_t>> RanksOfGpus(const Trace& trace) {
  std::vector<std::optional<uint32_t>> ranks(trace.gpus.size());
  std::vector<bool> used(trace.gpus.size());
  for (const Track& track : trace.tracks) {
    const v1::Track& about = track.description;
    if (about.kind() != v1::TRACK_KIND_STREAM || !about.has_gpu()) continue;
    const v1::Process& process = trace.processes[about.process()];
    std::optional<uint32_t>& rank = ranks[about.gpu()];
    const bool is_alone = process.has_rank() && (!used[about.gpu()] || rank == process.rank());
    rank = is_alone ? std::optional(process.rank()) : std::nullopt;
    used[about.gpu()] = true;
  }
  return ranks;
}

std::string IdOfProcess(const Trace& trace, const v1::Process& process) {
  std::string id = Format("pid {}", process.pid());
  if (!IsMerged(trace)) return id;
  if (process.has_rank()) return Format("{}, rank {}", id, process.rank());
  return process.host().empty() ? id : Format("{} on {}", id, process.host());
}

}  // namespace warpline::server
