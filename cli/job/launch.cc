#include "cli/job/launch.h"

#include <sys/stat.h>

#include "cli/job/gathering.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/report/reader.h"
#include "common/text.h"
#include "common/token.h"

namespace warpline::cli {
namespace {

constexpr size_t kLaunchIdDigits = 12;
// It also covers the clock of a file server.
constexpr int64_t kMostRankLagNs = 30 * kSecond;

// A recorded or merged report's origin comes before its events.
class OriginReader : public ReportSink {
 public:
  Status OnMetadata(const v1::Metadata& metadata) override {
    if (metadata.has_origin()) origin_ = metadata.origin();
    return {};
  }
  Status OnSlices(std::span<const Slice> /*slices*/) override { return {Code::kCancelled, ""}; }

  const v1::Origin& origin() const { return origin_; }

 private:
  v1::Origin origin_;
};

}  // namespace

std::optional<Launch> Launch::OfThisProcess() {
  const std::optional<JobRank> place = FindRank(Environment());
  if (!place) return std::nullopt;
  std::string facts = Format("{}\n{}", place->job, place->world_size);
  for (const char* name : {"OMPI_MCA_orte_precondition_transports", "TORCHELASTIC_RESTART_COUNT",
                           "SLURM_JOB_ID", "SLURM_RESTART_COUNT", "PBS_JOBID", "LSB_JOBID"}) {
    facts += "\n" + GetVariable(name);
  }
  bool is_unique = (place->job.starts_with("slurm ") && !GetVariable("SLURM_STEP_ID").empty()) ||
                   (place->job.starts_with("mpi ") &&
                    !GetVariable("OMPI_MCA_orte_precondition_transports").empty());
  // Each torchrun makes a directory, with LOCAL_RANK/error.json in it.
  const std::string error_file = GetVariable("TORCHELASTIC_ERROR_FILE");
  if (!error_file.empty() && GetVariable("LOCAL_WORLD_SIZE") == GetVariable("WORLD_SIZE")) {
    facts += "\n" + DirectoryOf(DirectoryOf(error_file));
    is_unique = true;
  }
  return Launch{*place, Sha256Hex(facts).substr(0, kLaunchIdDigits), !is_unique, UnixNs()};
}

SavedRanks Launch::SavedIn(const std::string& path) const {
  // On NFS, opening the directory drops this host's memory that the file was not there.
  File::Open(DirectoryOf(path), O_RDONLY).status().Ignore();
  const Result<File> file = File::Open(path, O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return {};
  OriginReader reader;
  ReadReport(*file, &reader).Ignore();
  const auto& tags = reader.origin().tags();
  if (!tags.contains(kLaunchTag) || tags.at(kLaunchTag) != id) return {};
  SavedRanks saved;
  saved.command.assign(reader.origin().command().begin(), reader.origin().command().end());
  struct stat facts = {};
  saved.is_recent = stat(path.c_str(), &facts) == 0 &&
                    facts.st_mtime >= (started_unix_ns - kMostRankLagNs) / kSecond;
  std::set<uint32_t>& ranks = saved.ranks;
  if (tags.contains(kTaskTag)) ranks.insert(ParseInteger<uint32_t>(tags.at(kTaskTag)).value_or(0));
  for (const v1::Part& part : reader.origin().parts()) {
    if (const std::optional<uint32_t> rank = RankOfPart(part.source())) ranks.insert(*rank);
  }
  return saved;
}

}  // namespace warpline::cli
