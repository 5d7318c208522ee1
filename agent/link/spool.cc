#include "agent/link/spool.h"

#include <sys/stat.h>

#include "common/text.h"
#include "common/token.h"

namespace warpline::agent {

Result<Spool> Spool::Open(const std::string& directory) {
  RETURN_IF_ERROR(MakeDirectories(directory + "/runs"));
  RETURN_IF_ERROR(MakeDirectories(directory + "/refused"));
  ASSIGN_OR_RETURN(File lock, File::Open(directory + "/lock", O_RDWR | O_CREAT));
  if (!lock.TryLock()) {
    return Error(Code::kFailedPrecondition,
                 "another agent is using the spool {}; give this one its own with --spool",
                 directory);
  }
  Spool spool(directory, std::move(lock));
  if (!Exists(directory + "/id")) {
    RETURN_IF_ERROR(WriteFileDurably(directory + "/id", NewId()));
  }
  ASSIGN_OR_RETURN(spool.id_, ReadFile(directory + "/id"));

  for (const std::string& run : spool.Runs()) {
    if (spool.Outcome(run)) continue;
    v1::RunOutcome& outcome = spool.orphans_[run];
    outcome.set_started(Exists(spool.PathOf(run, v1::RUN_FILE_REPORT)));
    outcome.set_error("the agent died during the run; the program may still be running");
  }
  return spool;
}

std::vector<std::string> Spool::Runs() const {
  std::vector<std::string> runs = ListDirectory(directory_ + "/runs");
  std::erase_if(runs, [](const std::string& name) { return !IsId(name); });
  return runs;
}

std::string Spool::PathOf(const std::string& run, v1::RunFile file) const {
  return RunDirectory(run) + (file == v1::RUN_FILE_REPORT ? "/report.wlr" : "/output");
}

Status Spool::Add(const std::string& run) const {
  if (!IsId(run)) return {Code::kInvalidArgument, "the server sent a malformed run id"};
  if (mkdir(RunDirectory(run).c_str(), 0700) != 0) {
    return ErrnoError("cannot write to the spool " + directory_);
  }
  ASSIGN_OR_RETURN(const File parent, File::Open(directory_ + "/runs", O_RDONLY));
  return parent.Sync();
}

Status Spool::SetOutcome(const std::string& run, const v1::RunOutcome& outcome) const {
  return WriteFileDurably(RunDirectory(run) + "/outcome", outcome.SerializeAsString());
}

std::optional<v1::RunOutcome> Spool::Outcome(const std::string& run) const {
  if (const auto found = orphans_.find(run); found != orphans_.end()) return found->second;
  const Result<std::string> bytes = ReadFile(RunDirectory(run) + "/outcome");
  v1::RunOutcome outcome;
  if (!bytes.ok() || !outcome.ParseFromString(*bytes)) return std::nullopt;
  return outcome;
}

void Spool::Remove(const std::string& run) const { RemoveTree(RunDirectory(run)); }

std::string Spool::SetAside(const std::string& run) const {
  std::string kept = Format("{}/refused/{}-{}", directory_, run, RandomHex(2));
  rename(RunDirectory(run).c_str(), kept.c_str());
  return kept;
}

bool Spool::HoldsData() const {
  return !Runs().empty() || !ListDirectory(directory_ + "/refused").empty();
}

}  // namespace warpline::agent
