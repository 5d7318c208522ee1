#pragma once

#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "agent/run/run.h"
#include "warpline/v1/agent.pb.h"

namespace warpline::agent {

// The watches that the server has put on this host, each on a thread of its own. They go on while
// the server is out of reach. Thread-safe.
class StandingWatches {
 public:
  explicit StandingWatches(const RunSetting* setting) : setting_(setting) {}
  ~StandingWatches() { EndAll(); }

  // Never waits.
  void Obey(const v1::WatchOrder& order);
  void AddStates(v1::Heartbeat* heartbeat) const;
  // Waits for them, and for the runs of their last reports to be opened. None starts afterwards.
  void EndAll();

 private:
  struct Entry {
    std::unique_ptr<Run> run;
    // Destroyed first, which waits for the run.
    std::future<void> thread;
  };

  const RunSetting* setting_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::vector<std::unique_ptr<Entry>> leaving_;
  bool ended_ = false;
};

}  // namespace warpline::agent
