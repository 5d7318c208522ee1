// A process's place in a distributed job, as its launcher's variables tell it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpline {

// A rank or a size past this is taken for no launcher's.
constexpr uint32_t kMaxWorldSize = 1U << 20;

struct JobRank {
  uint32_t rank = 0;
  // 0 if the launcher does not tell.
  uint32_t world_size = 0;
  // The same for all ranks, such as "slurm 4711.0": short, printable ASCII. Empty if the launcher
  // does not tell. A later job may have it too.
  std::string job;
};

// `environment` holds NAME=VALUE entries, from anyone. Knows torchrun, Open MPI, MVAPICH, PMI,
// PMIx and Slurm's srun. Of nested launchers, such as torchrun under srun, the inner one counts.
std::optional<JobRank> FindRank(const std::vector<std::string>& environment);
// By the variables that the process started with. Absent too if they cannot be read.
std::optional<JobRank> RankOfProcess(pid_t pid);

// "rank 3", "ranks 0-2, 5". `ranks` is sorted and distinct. A long list ends in "...".
std::string DescribeRanks(const std::vector<uint32_t>& ranks);

}  // namespace warpline
