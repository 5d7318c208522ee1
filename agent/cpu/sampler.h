#pragma once

#include <future>
#include <thread>

#include "agent/cpu/handover.h"
#include "agent/cpu/observation.h"
#include "agent/cpu/perf_events.h"
#include "agent/cpu/sample_forecast.h"

namespace warpline::agent {

class ThreadWatcher;

// Samples, thread states and counts of the program that the calling thread starts next.
//
// Three threads work in a row, so that a slow step holds up only those after it. The reader empties
// perf's buffers, the watcher (ThreadWatcher) reads what will not keep, and the unwinder loads
// symbols and makes call stacks.
class Sampler {
 public:
  struct Options {
    CpuPlan plan;
    PerfEvents::Timing timing;
    int64_t start_ns = 0;
    int64_t stop_ns = INT64_MAX;
  };

  // The error is for the user.
  static Result<std::unique_ptr<Sampler>> Open(Options options);
  Sampler(const Sampler&) = delete;
  ~Sampler();

  // Once the program has started.
  void Begin(pid_t keeper);
  // Returns when all that happened until `end_ns` can be taken.
  void Finish(int64_t end_ns);

  // Of Activity, Count and Ended. Their frames live as long as this and their image do.
  std::vector<Observation> Take();
  Remarks& remarks() { return remarks_; }
  SamplerGate& gate() { return gate_; }
  const CpuPlan& plan() const { return plan_; }
  const std::vector<std::string>& warnings() const { return events_->warnings(); }

 private:
  explicit Sampler(CpuPlan plan);

  void Work(pid_t keeper);
  void Read(const ThreadWatcher& watcher);
  // False if there was none.
  bool ForwardRecords(bool last);
  void Watch(ThreadWatcher* watcher);
  void Unwind();

  CpuPlan plan_;
  SamplerGate gate_;
  Remarks remarks_;
  SamplerModules modules_;
  std::unique_ptr<PerfEvents> events_;
  SampleForecast forecast_{plan_.period_ns};
  Handover<PerfRecord> records_;
  Handover<Observation> watched_;
  Handover<Observation> unwound_;
  // The keeper, or 0 if no program started.
  std::promise<pid_t> begun_;
  bool has_begun_ = false;
  // 0 until Finish.
  std::atomic<int64_t> end_ns_ = 0;
  std::thread reader_;
};

}  // namespace warpline::agent
