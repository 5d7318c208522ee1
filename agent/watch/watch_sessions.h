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
    std::function<bool(const FoundProcess&)> is_wanted;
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
  Status LastFailure() const;

 private:
  enum class Depth { kNothing, kRanges, kEverything };
  class Session;
  struct Setback {
    Status status;
    int64_t retry_ns;
  };

  Depth WantedDepth() const;
  void PollSessions(Depth wanted);
  void StartSession(Depth depth);
  Result<Attachment> Attach(const FoundProcess& process, const wire::Options& options, bool yields);

  Parts parts_;
  const v1::WatchRule& rule_ = parts_.watcher->spec().watch();
  std::vector<FoundProcess> processes_;
  bool stopped_ = false;
  // Of the session that ended last.
  bool complete_ = true;
  mutable std::mutex mutex_;
  // By pid.
  std::map<pid_t, Setback> setbacks_;
  // Last, since their threads use the above. Processes that were found together share one.
  std::list<std::unique_ptr<Session>> sessions_;
};

}  // namespace warpline::agent
