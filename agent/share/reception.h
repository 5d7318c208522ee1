#pragma once

#include <list>
#include <map>
#include <memory>
#include <thread>

#include "agent/link/run_table.h"
#include "agent/share/launcher.h"
#include "agent/share/shared_directory.h"

namespace warpline::agent {

// Turns launchers' requests into runs, on a thread that sleeps while there are none.
class Reception {
 public:
  struct Options {
    PlacementSources placement;
    v1::HostInfo host;
    // Recordings at once: of one pod, job or user, and in all.
    uint32_t max_for_caller = 16;
    uint32_t max_in_all = 64;
  };

  Reception(SharedDirectory directory, Options options, RunTable* runs, Pipe stop);
  Reception(const Reception&) = delete;
  ~Reception();

 private:
  // Connected, and yet to ask. It counts against the limits already.
  struct Visitor {
    Launcher launcher;
    std::shared_ptr<void> permit;
    int64_t deadline_ns;
  };

  void Serve();
  void Greet();
  Result<std::shared_ptr<void>> TakePermit(const std::string& owner);
  void Hear(Visitor visitor);

  SharedDirectory directory_;
  Options options_;
  RunTable* runs_;
  Pipe stop_;
  std::list<Visitor> visitors_;
  std::map<std::string, std::weak_ptr<void>> permits_;
  std::thread thread_;
};

}  // namespace warpline::agent
