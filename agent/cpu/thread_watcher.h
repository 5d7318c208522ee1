#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "agent/cpu/allowance.h"
#include "agent/cpu/handover.h"
#include "agent/cpu/thread_tally.h"

namespace warpline::agent {

// Follows a program's processes and threads through perf's records, and reads from them what will
// not keep: Python stacks, and the stacks of blocked threads. It unwinds nothing, so that it stays
// close behind the program.
class ThreadWatcher {
 public:
  struct Setting {
    const CpuPlan* plan;
    const PerfEvents* events;
    const SamplerGate* gate;
    SamplerModules* modules;
    Handover<Observation>* out;
    Remarks* remarks;
    // It holds the events too, without being part of the program.
    pid_t keeper;
  };

  explicit ThreadWatcher(const Setting& setting) : setting_(setting), gate_(setting.gate) {}

  // In order of time.
  void Add(PerfRecord record);
  // Call it when all records at hand have been added. Returns when to call it again at the latest.
  int64_t VisitBlocked();
  // Heeds the gate's `told_ns`. Call it after VisitBlocked, and ten times a second at least.
  void TellOpenStates();
  // `lost_records` is the kernel's own count, if it keeps one.
  void Finish(int64_t end_ns, uint64_t lost_records);

  // When a sample last had a Python stack. For any thread.
  int64_t python_seen_ns() const { return python_seen_ns_; }

 private:
  struct Thread {
    pid_t tid = 0;
    std::shared_ptr<ProcessImage> image;
    ThreadLabel label;
    int64_t born_ns = 0;
    // 0 while it lives.
    int64_t exit_ns = 0;
    v1::SliceKind state = v1::SLICE_KIND_UNSPECIFIED;
    int64_t since_ns = 0;
    // Its states have been passed on up to here.
    int64_t told_ns = 0;
    int cpu = -1;
    int64_t sampled_ns = 0;
    // No sample has found it outside the kernel since its exec.
    bool maybe_in_exec = false;
    // What was last read of it, and when.
    PythonStack python;
    int64_t python_ns = 0;
    std::unique_ptr<RawStack> blocked_stack;
    int64_t blocked_stack_ns = 0;
    ThreadTally tally;
  };

  void On(const PerfRecord& record, PerfRecord::Sample& sample);
  void On(const PerfRecord& record, const PerfRecord::Switch& change);
  void On(const PerfRecord& record, const Mapping& mapping);
  void On(const PerfRecord& record, const PerfRecord::Fork& fork);
  void On(const PerfRecord& record, const PerfRecord::Name& name);
  void On(const PerfRecord& record, const PerfRecord::Exit& exit);
  void On(const PerfRecord& record, const PerfRecord::Count& count);
  void On(const PerfRecord& record, const PerfRecord::Lost& lost);
  void On(const PerfRecord& record, const PerfRecord::Throttle& throttle);

  std::shared_ptr<ProcessImage> NewImage(const PerfRecord& record, const std::string& name);
  void Exec(const PerfRecord& record, const std::string& name);
  void Remap(const std::shared_ptr<ProcessImage>& image);
  Thread* NewThread(const PerfRecord& record, const std::shared_ptr<ProcessImage>& image);
  // Makes up for the records of its start, if they were lost.
  Thread* ThreadOf(const PerfRecord& record);
  void Leave(const std::shared_ptr<ProcessImage>& image, std::optional<int64_t> exit_ns);
  void Retire(pid_t tid, int64_t time_ns);

  void Enter(Thread* thread, v1::SliceKind state, int64_t time_ns);
  void EndState(Thread* thread, int64_t time_ns);
  PythonStack ReadPython(const Thread& thread) const;
  void Pass(const std::shared_ptr<ProcessImage>& image, decltype(Observation::what) what) const;
  void NoteGaps() const;

  Setting setting_;
  const SamplerGate* gate_;
  std::unordered_map<pid_t, std::shared_ptr<ProcessImage>> images_;
  std::unordered_map<pid_t, Thread> threads_;
  // Both by time and thread.
  std::deque<std::pair<int64_t, pid_t>> exited_;
  std::set<std::pair<int64_t, pid_t>> awaiting_stack_;
  std::unordered_map<int, int64_t> throttled_since_ns_;

  Allowance short_states_{20'000, 50'000};
  Allowance blocked_stacks_{1000, 1000};
  Allowance remaps_{1, 1};
  std::atomic<int64_t> python_seen_ns_ = 0;

  int64_t told_ns_ = 0;
  uint64_t lost_records_ = 0;
  uint64_t python_samples_ = 0;
  uint64_t late_python_samples_ = 0;
  uint64_t torn_python_samples_ = 0;
  uint64_t copied_stacks_ = 0;
  uint64_t denied_stacks_ = 0;
  int64_t running_ns_ = 0;
  int64_t sampled_ns_ = 0;
};

}  // namespace warpline::agent
