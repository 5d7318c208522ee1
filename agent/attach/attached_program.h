#pragma once

#include <functional>
#include <future>
#include <list>

#include "agent/attach/found_process.h"
#include "agent/run/program.h"

namespace warpline::agent {

// Processes that were already running, as the program of a recording. All are attached to at once,
// and a slow one joins the recording late.
class AttachedProgram : public Program {
 public:
  using Attach = std::function<Result<Attachment>(const FoundProcess&)>;

  // Without `attach` the processes get no collector, and are only followed.
  AttachedProgram(const std::vector<FoundProcess>& processes, const Attach& attach);

  // Attaches once more to one that has failed or been let go.
  void Rejoin(const FoundProcess& process, const Attach& attach);
  bool IsAttaching(pid_t pid) const;
  // Those whose collectors have not begun yet.
  std::vector<FoundProcess> Stragglers() const;

  // Returns when the recording can begin, when all have failed, or when `cancelled` says so.
  void AwaitStart(const std::function<bool()>& cancelled);
  // Those that have not failed.
  std::vector<FoundProcess> processes() const;
  std::vector<Status> TakeFailures() { return std::exchange(failures_, {}); }
  // From now on exits and failures are told as sentences.
  void Begin(int64_t start_ns, std::function<void(const std::string&)> tell);

  void Poll(int timeout_ms, int also_fd) override;
  // Present, without a status, once all have exited: only a parent learns how.
  const std::optional<v1::ProgramExit>& exit() const override { return exit_; }
  bool all_exited() const override { return exit_.has_value(); }
  bool Contains(pid_t /*pid*/) const override { return false; }
  std::vector<Attachment> TakeAttached() override;

 private:
  struct Member {
    FoundProcess process;
    // Valid while it is being attached to.
    std::future<Result<Attachment>> pending;
    // Until it is taken.
    std::optional<Attachment> attachment;
  };

  void CollectAttachments();
  void NoteExits();

  std::list<Member> members_;
  std::vector<Status> failures_;
  std::function<void(const std::string&)> tell_;
  int64_t start_ns_ = 0;
  int64_t next_exit_check_ns_ = 0;
  std::optional<v1::ProgramExit> exit_;
};

// A failure to attach to one of several, as a note for the report.
std::string SayIsLeftOut(const Status& failure);
// The same for a straggler.
std::string SayIsLate(const FoundProcess& process);

}  // namespace warpline::agent
