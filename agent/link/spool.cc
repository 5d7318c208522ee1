#include "agent/link/spool.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "common/token.h"

namespace warpline::agent {
namespace {

template <typename Message>
std::optional<Message> ReadMessage(const std::string& path) {
  const Result<std::string> bytes = ReadFile(path);
  Message message;
  if (!bytes.ok() || !message.ParseFromString(*bytes)) return std::nullopt;
  return message;
}

}  // namespace

Result<Spool> Spool::Open(const std::string& directory, const std::string& report_file) {
  RETURN_IF_ERROR(MakeDirectories(directory + "/runs"));
  RETURN_IF_ERROR(MakeDirectories(directory + "/refused"));
  ASSIGN_OR_RETURN(File lock, File::Open(directory + "/lock", O_RDWR | O_CREAT));
  if (!lock.TryLock()) {
    return Error(Code::kFailedPrecondition,
                 "another agent is using the spool {}; give this one its own with --spool",
                 directory);
  }
  Spool spool(directory, std::move(lock));
  spool.report_file_ = report_file;
  if (!Exists(directory + "/id")) {
    RETURN_IF_ERROR(WriteFileDurably(directory + "/id", NewId()));
  }
  ASSIGN_OR_RETURN(spool.id_, ReadFile(directory + "/id"));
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
  if (mkdir(RunDirectory(run).c_str(), 0700) != 0 ||
      (!report_file_.empty() &&
       symlink(report_file_.c_str(), PathOf(run, v1::RUN_FILE_REPORT).c_str()) != 0)) {
    return ErrnoError("cannot write to the spool " + directory_);
  }
  ASSIGN_OR_RETURN(const File parent, File::Open(directory_ + "/runs", O_RDONLY));
  return parent.Sync();
}

Status Spool::Add(const v1::OpenRunRequest& opening) const {
  RETURN_IF_ERROR(Add(opening.run()));
  Status status =
      WriteFileDurably(RunDirectory(opening.run()) + "/opening", opening.SerializeAsString());
  if (!status.ok()) Remove(opening.run());
  return status;
}

std::optional<v1::OpenRunRequest> Spool::Opening(const std::string& run) const {
  auto opening = ReadMessage<v1::OpenRunRequest>(RunDirectory(run) + "/opening");
  if (opening) opening->set_spool_id(id_);
  return opening;
}

std::string Spool::Host() const {
  const Result<std::string> host = ReadFile(directory_ + "/host");
  return host.ok() ? *host : "";
}

void Spool::SetHost(const std::string& host) const {
  if (host != Host()) WriteFileDurably(directory_ + "/host", host).Ignore();
}

Status Spool::SetOutcome(const std::string& run, const v1::RunOutcome& outcome) const {
  return WriteFileDurably(RunDirectory(run) + "/outcome", outcome.SerializeAsString());
}

std::optional<v1::RunOutcome> Spool::Outcome(const std::string& run) const {
  return ReadMessage<v1::RunOutcome>(RunDirectory(run) + "/outcome");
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
