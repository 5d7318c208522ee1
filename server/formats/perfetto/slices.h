#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "server/formats/launch_joiner.h"
#include "server/formats/perfetto/meaning.h"
#include "server/formats/perfetto/tracks.h"

namespace warpline::server::perfetto {

// Pairs beginnings with ends. It holds them until Write, because a file is in order of time only
// for each writer, and a slice may end on another's sequence.
class Slices {
 public:
  // Stands for a writer whose order says nothing.
  static constexpr uint32_t kUnordered = UINT32_MAX;

  Slices(Tracks* tracks, ReportBuilder* report) : tracks_(tracks), report_(report) {}

  void Begin(uint32_t track, uint32_t sequence, int64_t time_ns, const Meaning& meaning);
  void End(uint32_t track, uint32_t sequence, int64_t time_ns);
  // One whose end is no valid time is a counted loss.
  void Add(uint32_t track, int64_t start_ns, int64_t duration_ns, const Meaning& meaning);
  // Work of this correlation was launched by the call that has `of_call`.
  void AddAlias(uint32_t correlation, uint32_t of_call) { aliases_[correlation] = of_call; }
  size_t size() const { return edges_.size() + whole_.size() + aliases_.size(); }

  // Slices without an end last until the report's.
  Status Write();

 private:
  static constexpr uint32_t kEnd = UINT32_MAX;

  struct Edge {
    int64_t time_ns;
    uint32_t track;
    uint32_t sequence;
    // A position in `meanings_`, or kEnd.
    uint32_t meaning;
  };
  struct Whole {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t track;
    uint32_t meaning;
  };
  // Where the latest track's slices go.
  struct Place {
    uint32_t track = UINT32_MAX;
    uint32_t process = 0;
    std::optional<uint32_t> thread;
    std::optional<uint32_t> gpu;
    uint32_t stream = 0;
  };

  void Pair(std::span<Edge> edges);
  Status MoveTo(uint32_t track);
  Status Write(const Whole& slice);
  Status WriteWork(const Whole& slice, const Meaning& meaning);
  Status WriteWorkOfNoGpu();
  // Both for Warpline's own export, whose tracks of queues lie below their GPU's.
  Status NameQueue(uint32_t track, const Meaning& work);
  Status WriteBesideWork(uint32_t track, const Meaning& meaning, Slice slice);
  // As do its tracks of memory.
  Status WriteOfMemory(uint32_t track, const Meaning& meaning, Slice slice);
  LaunchJoiner& JoinerOf(uint32_t process);

  Tracks* tracks_;
  ReportBuilder* report_;
  std::deque<Meaning> meanings_;
  std::vector<Edge> edges_;
  std::deque<Whole> whole_;
  std::map<uint32_t, uint32_t> aliases_;
  Place place_;
  std::map<uint32_t, LaunchJoiner> joiners_;
  // By process and stream.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> gpus_of_streams_;
  // With its process.
  std::deque<std::pair<uint32_t, LaunchJoiner::Work>> work_of_no_gpu_;
  uint32_t operator_count_ = 0;
};

}  // namespace warpline::server::perfetto
