#include "common/rank.h"

#include <algorithm>
#include <array>

#include "common/file.h"
#include "common/text.h"

namespace warpline {
namespace {

constexpr size_t kMaxJobBytes = 128;
constexpr size_t kMaxEnvironmentBytes = size_t{2} << 20;
constexpr int kMaxRankRuns = 16;
// Slurm numbers its batch, extern and interactive steps from the top of 32 bits.
constexpr uint32_t kFirstSpecialStep = 0xfffffff0;

class LauncherVariables {
 public:
  explicit LauncherVariables(const std::vector<std::string>& entries) : entries_(entries) {}

  std::string_view Text(std::string_view name) const {
    for (const std::string_view entry : entries_) {
      if (entry.starts_with(name) && entry.substr(name.size()).starts_with('=')) {
        return entry.substr(name.size() + 1);
      }
    }
    return {};
  }
  std::optional<uint32_t> Number(std::string_view name) const {
    return ParseInteger<uint32_t>(Text(name));
  }

 private:
  const std::vector<std::string>& entries_;
};

std::string SlurmJob(const LauncherVariables& variables) {
  const std::string_view job = variables.Text("SLURM_JOB_ID");
  const std::string_view step = variables.Text("SLURM_STEP_ID");
  if (job.empty()) return "";
  return step.empty() ? Format("slurm {}", job) : Format("slurm {}.{}", job, step);
}

std::string MpiJob(const LauncherVariables& variables) {
  for (const char* name : {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID", "PMI_KVSNAME",
                           "MPIRUN_ID", "I_MPI_HYDRA_UUID"}) {
    const std::string_view id = variables.Text(name);
    if (!id.empty()) return Format("mpi {}", id);
  }
  return SlurmJob(variables);
}

std::string TorchJob(const LauncherVariables& variables) {
  // torchrun's default id is "none". The address of rank 0's store is alike on all hosts.
  const std::string_view id = variables.Text("TORCHELASTIC_RUN_ID");
  if (!id.empty() && id != "none") return Format("torchrun {}", id);
  const std::string_view address = variables.Text("MASTER_ADDR");
  if (address.empty()) return MpiJob(variables);
  return Format("torchrun {}:{}", address, variables.Text("MASTER_PORT"));
}

struct KnownLauncher {
  const char* rank;
  const char* size;
  std::string (*job)(const LauncherVariables&);
};

// Inner ones first: torchrun starts under any of them, and mpirun starts its daemons with srun.
constexpr auto kKnownLaunchers = std::to_array<KnownLauncher>({
    {"RANK", "WORLD_SIZE", TorchJob},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", MpiJob},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", MpiJob},
    {"PMI_RANK", "PMI_SIZE", MpiJob},
});

// A batch script has SLURM_PROCID and SLURM_NTASKS too, but it is no task of a step.
std::optional<JobRank> SlurmRank(const LauncherVariables& variables) {
  const std::optional<uint32_t> rank = variables.Number("SLURM_PROCID");
  const std::optional<uint32_t> step = variables.Number("SLURM_STEP_ID");
  const std::optional<uint32_t> step_size = variables.Number("SLURM_STEP_NUM_TASKS");
  if (!rank || (step && *step >= kFirstSpecialStep)) return std::nullopt;
  const bool is_batch_script =
      !step && !step_size && *rank == 0 && !variables.Text("SLURM_JOB_NODELIST").empty();
  if (is_batch_script) return std::nullopt;
  return JobRank{*rank, step_size.value_or(variables.Number("SLURM_NTASKS").value_or(0)),
                 SlurmJob(variables)};
}

std::optional<JobRank> InnermostRank(const LauncherVariables& variables) {
  for (const KnownLauncher& launcher : kKnownLaunchers) {
    const std::optional<uint32_t> rank = variables.Number(launcher.rank);
    const std::optional<uint32_t> size = variables.Number(launcher.size);
    if (rank && size) return JobRank{*rank, *size, launcher.job(variables)};
  }
  // PMIx has no variable for the size, but srun, which may be its server, has.
  std::optional<JobRank> slurm = SlurmRank(variables);
  const std::optional<uint32_t> rank = variables.Number("PMIX_RANK");
  if (!rank || (slurm && variables.Text("PMIX_NAMESPACE").starts_with("slurm."))) return slurm;
  return JobRank{*rank, 0, MpiJob(variables)};
}

}  // namespace

std::optional<JobRank> FindRank(const std::vector<std::string>& environment) {
  std::optional<JobRank> found = InnermostRank(LauncherVariables(environment));
  if (!found || found->world_size > kMaxWorldSize ||
      found->rank >= (found->world_size == 0 ? kMaxWorldSize : found->world_size)) {
    return std::nullopt;
  }
  std::string& job = found->job;
  job.resize(std::min(job.size(), kMaxJobBytes));
  std::replace_if(
      job.begin(), job.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return found;
}

std::optional<JobRank> RankOfProcess(pid_t pid) {
  const Result<File> file = File::Open(Format("/proc/{}/environ", pid), O_RDONLY);
  if (!file.ok()) return std::nullopt;
  constexpr size_t kPieceBytes = size_t{32} << 10;
  std::string text;
  while (text.size() < kMaxEnvironmentBytes) {
    const Result<std::string> piece = file->ReadAt(text.size(), kPieceBytes);
    if (!piece.ok()) return std::nullopt;
    text += *piece;
    if (piece->size() < kPieceBytes) break;
  }
  std::vector<std::string> entries;
  for (const std::string_view entry : Split(text, '\0')) {
    if (!entry.empty()) entries.emplace_back(entry);
  }
  return FindRank(entries);
}

std::string DescribeRanks(const std::vector<uint32_t>& ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  int runs = 0;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (first > 0) text += ", ";
    if (++runs > kMaxRankRuns) return text + "...";
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += std::to_string(ranks[first]);
    if (last > first) text += Format("{}{}", last == first + 1 ? ", " : "-", ranks[last]);
  }
  return text;
}

}  // namespace warpline
