#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "agent/run/recorder.h"
#include "agent/run/run.h"
#include "agent/telemetry/gauge_recorder.h"
#include "agent/telemetry/telemetry.h"
#include "agent/watch/excerpt.h"
#include "agent/watch/trigger_gate.h"
#include "common/clock.h"

namespace warpline::agent {

// Holds a recording up to a rule, and opens a run with a report each time that it fires. It tells
// `run` its state. Whoever records writes to `writer`, on the thread that calls this.
class Watcher {
 public:
  // What a report says of the program, given the process that fired or else 0. No report reaches
  // back before its start.
  using Describe = std::function<v1::Origin(pid_t)>;

  // How the recording stands.
  struct View {
    // They have all been polled since `read_ns`, and the oldest began at `since_ns`.
    std::vector<Recorder*> recorders;
    int64_t read_ns = 0;
    // A rule holds only while it is applied to some.
    size_t processes = 0;
    int64_t since_ns = 0;
    // They record nothing later.
    int64_t stop_ns = kMaxTimeNs;
  };

  // `id` is that of the watch or the run. `past` is what an earlier agent did for the watch.
  Watcher(Run* run, const v1::RunSpec& spec, std::string id, Describe describe,
          v1::WatchState past = {});
  Watcher(const Watcher&) = delete;

  const v1::RunSpec& spec() const { return spec_; }
  ReportWriter* writer() { return &writer_; }
  // The UUIDs of the processes' GPUs, or none for all. Without this call they are those that the
  // recording has seen at work.
  // A level counts only once a GPU has been busy, which `busy` takes for granted.
  void SetGpus(std::set<std::string> gpus, bool busy = false);
  // Its first range is no warm-up.
  void TakeForWarm(pid_t pid);
  void SetProblem(const std::string& problem) { problem_ = ToUtf8(problem); }
  // Like Run::Warn, but of processes, which come and go without end: only the first few are told.
  void Warn(const std::string& warning);
  // Something is not being recorded now. It is a warning, and a note in the reports of this time.
  void NoteGap(const std::string& gap);

  // Waits until the GPUs are being sampled, if they are to be, but not for long.
  void AwaitSampler();
  void Poll(const View& view);
  // Once the recorders have finished. What has fired gets its report at once.
  void Conclude(const v1::Ending& ending);

  bool is_capturing() const { return gate_.capture().has_value(); }
  // For a capture whose recording has begun only now.
  void Prolong() { gate_.Prolong(MonotonicNs()); }
  bool saw_range() const { return slow_range_ && slow_range_->saw_range(); }
  // It has made all the reports that it may.
  bool is_spent() const;
  // No report will hold anything earlier.
  int64_t remembers_since_ns() const { return kept_ns_; }
  const v1::WatchState& state() const { return state_; }

 private:
  std::set<std::string> WatchedGpus() const { return gpus_ ? *gpus_ : flight_.UsedGpus(); }
  void ReadGauges();
  std::vector<Slice> OpenRanges(const View& view);
  void FindEpisodes(const View& view);
  void ScanOpenRanges(const View& view);
  void TickIfDue(int64_t now_ns);
  int64_t OldestWantedNs(int64_t now_ns) const;
  std::string EvidenceOf(const Episode& episode) const;
  Excerpt TakeExcerpt(const View& view, const v1::Ending& ending);
  void Report(const View& view, const v1::Ending& ending);
  void Publish();

  Run* run_;
  v1::RunSpec spec_;
  const v1::WatchRule& rule_ = spec_.watch();
  std::string id_;
  v1::WatchState state_;
  std::string published_;
  // Besides those that the gate has counted.
  uint64_t suppressed_;
  Describe describe_;
  std::string problem_;
  std::set<std::string> warnings_;
  // Each with the latest time at which it held.
  std::map<std::string, int64_t> gaps_;
  std::optional<std::set<std::string>> gpus_;

  FlightRecorder flight_;
  ReportWriter writer_{&flight_};
  TriggerGate gate_{rule_};
  int64_t kept_ns_ = 0;
  std::vector<Episode> episodes_;
  // Alive while the last report is being written.
  std::weak_ptr<const Excerpt> writing_;

  std::optional<SlowRangeCondition> slow_range_;
  int64_t next_scan_ns_ = 0;
  // Of the watched ranges at the last scan.
  int64_t oldest_open_ns_ = kMaxTimeNs;
  int64_t next_tick_ns_ = 0;
  // A tick that is due as the watch ends would have nothing to record.
  int64_t ticks_end_ns_ = kMaxTimeNs;

  std::optional<LevelCondition> level_;
  std::unique_ptr<Subscription> subscription_;
  std::optional<GaugeRecorder> gauges_;
  // By Reading::gpu.
  std::map<uint32_t, std::string> gpu_uuids_;
  std::vector<std::string> gauge_warnings_;
  // By UUID, since it came to be watched.
  std::map<std::string, double> busy_ns_;
  bool saw_level_ = false;
};

}  // namespace warpline::agent
