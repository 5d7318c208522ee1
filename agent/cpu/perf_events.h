#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "agent/cpu/cpu_plan.h"
#include "agent/cpu/perf_ring.h"

struct perf_event_attr;

namespace warpline::agent {

// Perf events on the calling thread, off until an exec. So they cover exactly the programs that the
// thread starts from now on, with all their descendants, and need no right to trace those.
// There is one of each for every CPU, because only such events can be both inherited and mapped.
// For a plan with running processes they are on those processes' threads instead.
class PerfEvents {
 public:
  struct Timing {
    // Samples and counts begin with Steer, not with the program.
    bool delayed = false;
    // Counts do.
    bool counts_delayed = false;
    bool ends_early = false;
  };
  // Where the values of one of the plan's counters come from.
  enum class Source { kUnavailable, kSoftware, kHardware, kSwitches, kMigrations };

  // The error is a sentence or two for the user.
  static Result<std::unique_ptr<PerfEvents>> Open(const CpuPlan& plan, const Timing& timing);

  // Returns early when a ring is half full.
  void Wait(int timeout_ms) const;
  // The next records of all CPUs, in order of time: one comes after all that caused it. Some may be
  // held for the next call, unless this is the `last`.
  std::vector<PerfRecord> Read(bool last);
  // Sampling cannot begin again once it has ended.
  void Steer(bool sample, bool count);
  // All that found no room, even those that no later record tells of. 0 before Linux 6.0.
  uint64_t CountLost() const;

  // These stay the same, for any thread to read.
  size_t cpu_count() const { return rings_.size(); }
  // The time in which one busy thread fills a ring.
  int64_t fill_ns() const { return fill_ns_; }
  bool sees_kernel() const { return sees_kernel_; }
  const std::vector<Source>& sources() const { return sources_; }
  // By Count::event_id, a position in the plan's counters.
  const std::unordered_map<uint64_t, size_t>& counter_of_id() const { return counter_of_id_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct RunningThread {
    pid_t pid;
    pid_t tid;
  };

  // A `tid` of 0 is the calling thread.
  static UniqueFd OpenPerfEvent(perf_event_attr attributes, int cpu, pid_t tid = 0);
  // How many more may be opened.
  static size_t DescriptorRoom();
  static Status CheckDescriptors(size_t wanted);

  PerfEvents(CpuPlan plan, const Timing& timing) : plan_(std::move(plan)), timing_(timing) {}

  Status Probe();
  perf_event_attr Attributes(bool from_exec) const;
  perf_event_attr SamplerAttributes(size_t ring_bytes) const;
  // Of threads, names, switches and mappings.
  void AskForSideRecords(perf_event_attr* attributes) const;
  bool SamplerOwnsRings() const;
  Status OpenRings(const std::vector<int>& cpus);
  Status TryRings(const std::vector<int>& cpus, size_t ring_bytes);
  // One for each ring, writing into it.
  Result<std::vector<UniqueFd>> OpenBeside(perf_event_attr attributes, pid_t tid = 0) const;
  Source OpenCounter(size_t position);

  // In perf_events_running.cc.
  std::vector<RunningThread> BusiestThreadsFirst() const;
  Status OpenOnRunning();
  // A record that the kernel did not write.
  PerfRecord& Hold(const RunningThread& thread, int64_t time_ns);
  Status OpenOnThread(const RunningThread& thread);
  bool OpenCounterOnRunning(perf_event_attr attributes, size_t position);
  void ReadCountersOnRunning();

  CpuPlan plan_;
  Timing timing_;
  bool sees_kernel_ = true;
  bool counts_lost_ = true;
  int64_t fill_ns_ = INT64_MAX;
  size_t ring_bytes_ = 0;
  UniqueFd anchor_;
  UniqueFd epoll_;
  std::vector<std::unique_ptr<PerfRing>> rings_;
  std::vector<UniqueFd> samplers_;
  std::vector<UniqueFd> counters_;
  std::vector<UniqueFd> on_running_;
  std::vector<RunningThread> running_threads_;
  // With running processes, the thread of each of `counters_`.
  std::vector<RunningThread> counted_threads_;
  std::vector<Source> sources_;
  std::unordered_map<uint64_t, size_t> counter_of_id_;
  std::vector<std::string> warnings_;

  std::vector<PerfRecord> held_;
  bool sampling_ = !timing_.delayed;
  bool counting_ = !timing_.delayed && !timing_.counts_delayed;
  uint64_t lost_by_closed_ = 0;
};

}  // namespace warpline::agent
