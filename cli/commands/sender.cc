#include "cli/commands/sender.h"

#include <unistd.h>

#include "cli/commands/send_plan.h"
#include "cli/output/terminal.h"
#include "common/process.h"
#include "common/sent_files.h"
#include "common/sha256.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

Result<v1::Host> FindReceiver(const Client& client, const std::string& name) {
  ASSIGN_OR_RETURN(const auto hosts,
                   client.List(v1::ListHostsRequest(), &v1::ListHostsResponse::hosts));
  for (const v1::Host& host : hosts) {
    if (name.empty() ? hosts.size() == 1 : host.name() == name) return host;
  }
  if (name.empty()) {
    return Status(Code::kInvalidArgument, "choose a host with --host; `warpline hosts` lists them");
  }
  return Error(Code::kNotFound, "there is no host '{}'; `warpline hosts` lists them", name);
}

// One upload for all of a run's files, so that small ones cost no call of their own.
class JointUpload {
 public:
  JointUpload(const Client* client, const ShutdownSignals* signals, uint64_t total)
      : client_(client), signals_(signals), total_(total) {}
  JointUpload(const JointUpload&) = delete;
  ~JointUpload() { ShowStatus(""); }

  // Returns the file's hash.
  Result<std::string> Add(const std::string& path, uint64_t bytes) {
    ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY | O_NONBLOCK));
    Sha256 hash;
    uint64_t done = 0;
    while (done < bytes) {
      const size_t room = kTransferBytes - request_.data().size();
      ASSIGN_OR_RETURN(const std::string piece,
                       file.ReadAt(done, std::min<uint64_t>(room, bytes - done)));
      if (piece.empty()) break;
      hash.Add(piece);
      done += piece.size();
      request_.mutable_data()->append(piece);
      if (piece.size() < room) continue;
      RETURN_IF_ERROR(Flush());
    }
    ASSIGN_OR_RETURN(const uint64_t size, file.Size());
    if (done == bytes && size == bytes) return hash.Finish();
    return Error(Code::kAborted, "{} changed while it was being sent", path);
  }

  Status Flush() {
    signal_ = signals_->Wait({}, 0);
    if (signal_ > 0) return {Code::kCancelled, "interrupted"};
    if (request_.data().empty()) return {};
    ASSIGN_OR_RETURN(const auto received, client_->Call<v1::UploadResponse>(request_));
    request_.set_upload(received.upload());
    request_.set_offset(request_.offset() + request_.data().size());
    request_.clear_data();
    ShowStatus(Format("Sent {} of {}", FormatBytes(request_.offset()), FormatBytes(total_)));
    return {};
  }

  // Empty if every file is.
  const std::string& id() const { return request_.upload(); }
  int signal() const { return signal_; }

 private:
  void ShowStatus(const std::string& line) const {
    if (live_status_) WriteAll(STDERR_FILENO, "\r\x1b[K" + line).Ignore();
  }

  const Client* client_;
  const ShutdownSignals* signals_;
  uint64_t total_;
  bool live_status_ = isatty(STDERR_FILENO) != 0 && GetVariable("TERM") != "dumb";
  v1::UploadRequest request_;
  int signal_ = 0;
};

Status UploadSources(const std::vector<std::string>& sources, JointUpload* upload,
                     v1::RunSpec* spec) {
  auto source = sources.begin();
  for (v1::SentFile& file : *spec->mutable_sent()) {
    ASSIGN_OR_RETURN(const std::string hash, upload->Add(*source, file.bytes()));
    // The runs of --repeat are compared as runs of one program.
    if (!file.sha256().empty() && file.sha256() != hash) {
      return Error(Code::kAborted, "{} has changed since the first run", *source);
    }
    file.set_sha256(hash);
    ++source;
  }
  RETURN_IF_ERROR(upload->Flush());
  for (v1::SentFile& file : *spec->mutable_sent()) file.set_upload(upload->id());
  return {};
}

}  // namespace

Result<Sender> Sender::Plan(const std::vector<std::string>& paths, v1::RunSpec* spec) {
  Sender sender;
  if (paths.empty()) return sender;
  if (!spec->directory().empty() && !spec->directory_is_optional()) {
    return Status(Code::kInvalidArgument,
                  "with --send the program runs in its scratch directory; leave --cwd out");
  }
  spec->clear_directory();
  spec->clear_directory_is_optional();
  ASSIGN_OR_RETURN(sender.sources_, PlanSending(paths, spec));
  return sender;
}

Result<int> Sender::Upload(const Client& client, const ShutdownSignals& signals,
                           v1::StartRunRequest* request) const {
  if (sources_.empty()) return 0;
  ASSIGN_OR_RETURN(const v1::Host host, FindReceiver(client, request->host()));
  RETURN_IF_ERROR(CheckHostTakes(request->spec(), host.name(), host.max_sent_bytes()));
  const uint64_t total = SentBytes(request->spec());
  PrintMessage(Format("Sending {} ({}) to {}.", CountOf(sources_.size(), "file", "files"),
                      FormatBytes(total), host.name()));
  JointUpload upload(&client, &signals, total);
  const Status status = UploadSources(sources_, &upload, request->mutable_spec());
  if (upload.signal() > 0) return upload.signal();
  RETURN_IF_ERROR(status);
  return 0;
}

}  // namespace warpline::cli
