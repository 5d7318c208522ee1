#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "agent/run/host_inspector.h"
#include "agent/run/policy.h"
#include "common/notifier.h"

namespace warpline::agent {

// What all of an agent's runs share.
struct RunSetting {
  const Policy* policy;
  HostInspector* inspector;
  std::string collector_path;
  // Told when a run's files have grown, or its phase or warnings have changed.
  Notifier* changed;
};

// One profiled program, from the checks before it starts to the end of its report.
class Run {
 public:
  Run(RunSetting setting, std::string host, v1::RunSpec spec, std::string report_path,
      std::string output_path);

  // Returns when the program has ended and the files are complete.
  v1::RunOutcome Execute();

  // These may be called from any thread. Kill is a Cancel that does not wait for the program.
  void Cancel() { cancel_requested_ = true; }
  void Kill() { kill_requested_ = cancel_requested_ = true; }
  void Warn(const std::string& warning);
  v1::RunProgress Progress() const;

 private:
  class Supervisor;

  Status Profile(v1::RunOutcome* outcome);
  v1::Origin MakeOrigin(const LaunchPlan& plan, const v1::HostInfo& host) const;
  void SetProgress(v1::RunPhase phase, int64_t elapsed_ns, uint64_t events, uint64_t lost_events);

  RunSetting setting_;
  std::string host_;
  v1::RunSpec spec_;
  std::string report_path_;
  std::string output_path_;
  std::atomic<bool> cancel_requested_ = false;
  std::atomic<bool> kill_requested_ = false;

  mutable std::mutex mutex_;
  v1::RunProgress progress_;
};

}  // namespace warpline::agent
