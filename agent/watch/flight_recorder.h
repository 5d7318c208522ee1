#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "agent/watch/flight_log.h"
#include "common/report/chunk.h"
#include "common/report/endless_report.h"
#include "common/text.h"

namespace warpline::agent {

// One range of the name that a rule is about.
struct WatchedRange {
  // As the agent numbers it.
  uint32_t pid;
  int64_t start_ns;
  int64_t end_ns;
  // It was still open at `end_ns`.
  bool unfinished;
};

// Keeps the latest part of a recording in memory, compressed, however long that goes on.
//
// Names are forgotten by generation. One ends after a minute, or sooner if it has many, and its
// names go when the last slice that can use them has gone.
class FlightRecorder : public EndlessReport {
 public:
  // `range` is as in a rule, or empty.
  FlightRecorder(uint64_t max_bytes, std::string range);

  uint32_t generation() const override { return generation_; }
  uint32_t InternString(std::string_view text) override;
  uint32_t InternLabel(const v1::Label& label) override;
  uint32_t InternStack(uint32_t caller, uint32_t frame) override;
  void Add(const v1::Metadata& metadata) override;
  void Add(const Slice& slice) override;

  // Those that have been added since the last call.
  std::vector<WatchedRange> TakeWatched() { return std::exchange(watched_, {}); }
  std::optional<WatchedRange> AsWatched(const Slice& slice) const;
  // The UUIDs of those that have done work.
  std::set<std::string> UsedGpus() const;

  // Forgets what came before `keep_ns`, and more if it is short of memory, but nothing that came
  // from `protect_ns` on. False if that is not enough. Only here does the generation change.
  bool Trim(int64_t now_ns, int64_t keep_ns, int64_t protect_ns = kMaxTimeNs);
  void ForgetNotesBefore(int64_t time_ns);
  FlightLog Snapshot();

  const FlightLog& log() const { return log_; }
  uint64_t bytes() const { return bytes_; }

 private:
  void Charge(size_t bytes);
  void CloseChunk(int64_t now_ns);
  void DropChunk();
  void BeginGeneration(int64_t now_ns);
  void ForgetUnusedNames();

  uint64_t max_bytes_;
  std::string range_;
  FlightLog log_;
  uint64_t bytes_ = 0;
  std::vector<Slice> open_chunk_;
  int64_t opened_ns_ = 0;
  ChunkPacker packer_;
  std::vector<WatchedRange> watched_;
  std::set<uint32_t> used_gpus_;

  uint32_t generation_ = 0;
  int64_t generation_since_ns_ = 0;
  // Of the names of each generation that is remembered, the current one last.
  std::deque<uint64_t> name_bytes_ = {0};
  // Of the current generation.
  TextMap<uint32_t> string_ids_;
  TextMap<uint32_t> label_ids_;
  std::unordered_map<uint64_t, uint32_t> stack_ids_;
};

}  // namespace warpline::agent
