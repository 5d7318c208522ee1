#pragma once

#include <list>
#include <map>
#include <mutex>

#include "agent/attach/attached_program.h"
#include "agent/watch/watcher.h"

namespace warpline::agent {

// Records running processes for a Watcher, as much as its rule needs just now: everything for a
// flight recorder or after a trigger, and otherwise only NVTX ranges, or nothing.
class WatchSessions {
 public:
  struct Parts {
    Run* run;
    Watcher* watcher;
    // All that a report holds.
    Collection collection;
    v1::HostInfo host;
    // It is called on other threads. `yields` says that another recording may take the process.
    std::function<Result<Attachment>(const FoundProcess&, const wire::Options&, bool yields)>
        attach;
    // Whether another recording waits for the process.
    std::function<bool(const FoundProcess&)> is_wanted = [](const FoundProcess&) { return false; };
    // Fails while another recording is known to have it, so that trying would be in vain.
    std::function<Status(const FoundProcess&, bool yields)> check_free =
        [](const FoundProcess&, bool) { return Status(); };
  };

  explicit WatchSessions(Parts parts);
  ~WatchSessions();

  void SetProcesses(std::vector<FoundProcess> processes);
  // Call it every few milliseconds while `is_recording`. It polls the watcher too.
  void Poll();
  // Nothing more is recorded, once a report under way has its window.
  void Stop() { stopped_ = true; }
  // Lets all processes go, and concludes the watcher.
  void Finish(v1::Ending ending);

  bool is_recording() const { return !sessions_.empty(); }
  // Those that the rule is being applied to.
  size_t followed_count() const;
  // Why some process is not; ok if all are.
  const Status& LastFailure() const { return failure_; }

 private:
  enum class Depth { kNothing, kRanges, kEverything };
  class Session;
  struct Setback {
    Status status;
    int64_t wait_ns = 0;
    int64_t retry_ns = 0;
  };

  Depth WantedDepth() const;
  void PollSessions(Depth wanted);
  bool Yields(Depth depth) const { return depth == Depth::kRanges || rule_.before_ns() > 0; }
  // Those that no session records, and that nothing is known to keep from it. The others that no
  // session records are told to the watcher as gaps.
  std::vector<FoundProcess> ReviewAbsent(Depth wanted);
  void LeaveOut(const Status& reason);
  void Record(Depth depth, std::vector<FoundProcess> processes);
  Result<Attachment> Attach(const FoundProcess& process, const wire::Options& options, bool yields);

  Parts parts_;
  const v1::WatchRule& rule_ = parts_.watcher->spec().watch();
  std::vector<FoundProcess> processes_;
  const bool has_collectors_ = parts_.collection.cuda || parts_.collection.nvtx;
  bool stopped_ = false;
  // Of the last review: how many cannot be tried now, and why the first is not recorded.
  size_t kept_out_ = 0;
  Status failure_;
  // Of the session that ended last.
  bool complete_ = true;
  mutable std::mutex mutex_;
  // By pid.
  std::map<pid_t, Setback> setbacks_;
  // Last, since their threads use the above. Processes that were found together share one, and
  // one that has left comes back to it, since its sampler has not stopped following that process.
  std::list<std::unique_ptr<Session>> sessions_;
};

}  // namespace warpline::agent
