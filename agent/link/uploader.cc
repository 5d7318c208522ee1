#include "agent/link/uploader.h"

#include "common/log.h"

namespace warpline::agent {
namespace {

// The server reads the whole report before it answers.
constexpr std::chrono::seconds kFinishTimeout{600};

// The server does not know the run, or cannot use what was sent; trying again would not help.
bool IsRefusal(const Status& status) {
  return status.code() == Code::kNotFound || status.code() == Code::kFailedPrecondition ||
         status.code() == Code::kPermissionDenied;
}

}  // namespace

Result<bool> Uploader::SendPiece(const std::string& run, v1::RunFile file) {
  const std::string path = spool_->PathOf(run, file);
  uint64_t& sent = sent_[{run, file}];
  if (sent >= FileSize(path)) return false;

  v1::AppendRequest request;
  request.set_run(run);
  request.set_file(file);
  request.set_offset(sent);
  ASSIGN_OR_RETURN(const File source, File::Open(path, O_RDONLY));
  ASSIGN_OR_RETURN(*request.mutable_data(), source.ReadAt(sent, kTransferBytes));
  ASSIGN_OR_RETURN(const auto response, channel_->Call<v1::AppendResponse>(request));
  sent = response.size();
  return sent < FileSize(path);
}

Status Uploader::Announce(const std::string& run) {
  if (const auto known = announced_.find(run); known != announced_.end()) return known->second;
  const std::optional<v1::OpenRunRequest> opening = spool_->Opening(run);
  Status status = opening ? channel_->Call<v1::OpenRunResponse>(*opening).status() : Status();
  if (status.code() == Code::kInvalidArgument || status.code() == Code::kAlreadyExists ||
      status.code() == Code::kUnimplemented) {
    status = {Code::kFailedPrecondition, "the server did not take the run: " + status.message()};
  }
  if (status.ok() || IsRefusal(status)) announced_[run] = status;
  return status;
}

void Uploader::SetAside(const std::string& run, const Status& refusal) {
  Log(LogLevel::kError, "run {}: {}; its files are kept in {}", run, refusal.message(),
      spool_->SetAside(run));
}

Result<bool> Uploader::StepRun(const std::string& run) {
  // The outcome first: if there is one, the sizes read below are final.
  const std::optional<v1::RunOutcome> outcome = runs_->Outcome(run);
  if (const Status announced = Announce(run); !announced.ok()) {
    if (!IsRefusal(announced)) return announced;
    runs_->With(run, &Run::Cancel);
    if (!outcome) return false;
    SetAside(run, announced);
    announced_.erase(run);
    runs_->Forget(run);
    return false;
  }
  bool more = false;
  for (const v1::RunFile file : {v1::RUN_FILE_OUTPUT, v1::RUN_FILE_REPORT}) {
    const Result<bool> sent = SendPiece(run, file);
    if (!sent.ok() && !IsRefusal(sent.status())) return sent.status();
    more |= sent.ok() && *sent;
  }
  if (more || !outcome) return more;

  v1::FinishRunRequest request;
  request.set_run(run);
  *request.mutable_outcome() = *outcome;
  request.set_report_bytes(FileSize(spool_->PathOf(run, v1::RUN_FILE_REPORT)));
  request.set_output_bytes(FileSize(spool_->PathOf(run, v1::RUN_FILE_OUTPUT)));
  const Status status = channel_->Call<v1::FinishRunResponse>(request, kFinishTimeout).status();
  sent_.erase({run, v1::RUN_FILE_OUTPUT});
  sent_.erase({run, v1::RUN_FILE_REPORT});
  if (status.ok()) {
    spool_->Remove(run);
  } else if (IsRefusal(status)) {
    SetAside(run, status);
  } else {
    return status;
  }
  announced_.erase(run);
  runs_->Forget(run);
  return false;
}

Result<bool> Uploader::Step() {
  Status failure;
  bool more = false;
  for (const std::string& run : runs_->Pending()) {
    const Result<bool> step = StepRun(run);
    if (step.status().code() == Code::kInternal) {
      const std::string warning =
          Format("The upload will be tried again: {}.", step.status().message());
      runs_->With(run, [&](Run& waiting) { waiting.Warn(warning); });
    }
    if (!step.ok()) failure = step.status().In("run " + run);
    more |= step.ok() && *step;
  }
  if (!failure.ok()) return failure;
  return more;
}

}  // namespace warpline::agent
