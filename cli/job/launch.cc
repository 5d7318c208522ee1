#include "cli/job/launch.h"

#include "cli/job/gathering.h"
#include "common/process.h"
#include "common/report/reader.h"
#include "common/text.h"
#include "common/token.h"

namespace warpline::cli {
namespace {

constexpr size_t kLaunchIdDigits = 12;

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
  // Each torchrun makes a directory, with LOCAL_RANK/error.json in it.
  const std::string error_file = GetVariable("TORCHELASTIC_ERROR_FILE");
  if (!error_file.empty() && GetVariable("LOCAL_WORLD_SIZE") == GetVariable("WORLD_SIZE")) {
    facts += "\n" + DirectoryOf(DirectoryOf(error_file));
  }
  return Launch{*place, Sha256Hex(facts).substr(0, kLaunchIdDigits)};
}

std::set<uint32_t> Launch::RanksIn(const std::string& path) const {
  // On NFS, opening the directory drops this host's memory that the file was not there.
  File::Open(DirectoryOf(path), O_RDONLY).status().Ignore();
  const Result<File> file = File::Open(path, O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return {};
  OriginReader reader;
  ReadReport(*file, &reader).Ignore();
  const auto& tags = reader.origin().tags();
  if (!tags.contains(kLaunchTag) || tags.at(kLaunchTag) != id) return {};
  std::set<uint32_t> ranks;
  if (tags.contains(kTaskTag)) ranks.insert(ParseInteger<uint32_t>(tags.at(kTaskTag)).value_or(0));
  for (const v1::Part& part : reader.origin().parts()) {
    if (const std::optional<uint32_t> rank = RankOfPart(part.source())) ranks.insert(*rank);
  }
  return ranks;
}

}  // namespace warpline::cli
