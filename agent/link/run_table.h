#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "agent/link/spool.h"
#include "agent/run/run.h"

namespace warpline::agent {

// The agent's runs, each on a thread of its own. They go on while the server is out of reach.
class RunTable {
 public:
  RunTable(RunSetting setting, const Spool* spool) : setting_(std::move(setting)), spool_(spool) {}
  RunTable(const RunTable&) = delete;
  ~RunTable() { EndAll(); }

  // An order that was obeyed before is ignored.
  void Start(const v1::StartOrder& order, const std::string& host);
  // Calls `action` on the run, if it is one of this agent's.
  void With(const std::string& run, const std::function<void(Run&)>& action);
  // Cancels every run and waits for it. None starts afterwards.
  void EndAll();

  // Every run that the server has yet to hear the end of.
  std::vector<std::string> Pending() const;
  // Absent while the run goes on. It does not rely on the disk, which may be what failed.
  std::optional<v1::RunOutcome> Outcome(const std::string& run) const;
  v1::Heartbeat Heartbeat() const;
  // For when the server has the run's outcome, or will never take it.
  void Forget(const std::string& run);

 private:
  struct Entry {
    std::unique_ptr<Run> run;
    std::thread thread;
    std::optional<v1::RunOutcome> outcome;
  };

  void Execute(const std::string& id, Run* run);

  RunSetting setting_;
  const Spool* spool_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  bool ending_ = false;
};

}  // namespace warpline::agent
