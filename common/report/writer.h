#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/file.h"
#include "common/report/chunk.h"
#include "common/report/slice.h"
#include "common/text.h"
#include "warpline/v1/report.pb.h"

namespace warpline {

class EndlessReport;

// Appends to a .wlr file, which is a valid report after every Flush. Not thread-safe.
//
// Adding never fails. What is invalid or past a limit is left out and counted as lost, and if the
// disk refuses a write, it is tried again at the next Flush.
class ReportWriter {
 public:
  // Stands in for a string, label or track past its limit. A slice that uses it counts as lost.
  static constexpr uint32_t kNoRoom = UINT32_MAX;

  static Result<ReportWriter> Create(const std::string& path, const v1::Origin& origin);
  // Writes no file, and has no limit on events.
  explicit ReportWriter(EndlessReport* endless) : endless_(endless) {}

  // Equal arguments give the same id.
  uint32_t InternString(std::string_view text);
  uint32_t InternLabel(const v1::Label& label);
  uint32_t InternFrame(const v1::Frame& frame);
  // The stack of `frame`, called by the stack `caller` or, if that is 0, by nothing. Past a limit
  // it returns `caller`, and the report gets a note.
  uint32_t InternStack(uint32_t caller, uint32_t frame);
  // False once three quarters of the room for labels is taken. A source of unbounded names should
  // stop adding them then, to leave room for kernels.
  bool HasSpareLabels() const;

  // These two give brief ids, and those of stacks and of a process's tracks are brief too: whoever
  // keeps one asks for it again once `generation` has changed. In a file it never does.
  uint32_t InternBriefString(std::string_view text);
  uint32_t InternBriefLabel(const v1::Label& label);
  uint32_t generation() const;

  uint32_t NewProcessId() { return process_count_++; }
  uint32_t NewGpuId() { return gpu_count_++; }
  uint32_t NewTrackId();
  // Describes a new id, or replaces its description.
  void Put(const v1::Process& process);
  void Put(const v1::Gpu& gpu);
  void Put(const v1::Track& track);
  void Put(const v1::Pipeline& pipeline);
  // Replaces the one that Create was given.
  void Put(const v1::Origin& origin) { *metadata_.mutable_origin() = origin; }

  void Add(const Slice& slice);
  void Add(const v1::Measurement& measurement);
  void Add(const v1::KernelSamples& samples);
  // Of several with one path or name, the first stays.
  void Add(const v1::SourceFile& source);
  void Add(const v1::MetricInfo& metric);
  void Add(const v1::ShaderCode& code);
  void Add(const v1::ThreadCount& count);
  void Add(const v1::Total& total);
  // At most a few thousand rows at a time, since one must fit a chunk.
  void Add(const v1::Table& table);
  void Add(const v1::ServerTime& time) { *metadata_.add_server_times() = time; }
  void AddClockPair(int64_t monotonic_ns, int64_t unix_ns);
  void AddLoss(std::string_view cause, uint64_t events);
  // Repeats are dropped.
  void AddNote(std::string_view note);

  Status Flush();
  Status Finish(const v1::Ending& ending);

  uint64_t slice_count() const { return slice_count_; }
  uint64_t lost_count() const { return lost_count_; }

 private:
  explicit ReportWriter(File file) : file_(std::move(file)) {}

  // Moves what has been added into `unwritten_`.
  Status Pack();
  void FlushIfFull();
  // Whether the report can take so much more of the inside of kernels. If not, it is counted.
  bool ChargeCounters(size_t bytes);

  // One of these two is set.
  std::optional<File> file_;
  EndlessReport* endless_ = nullptr;
  uint64_t file_bytes_ = 0;
  std::string unwritten_;
  ChunkPacker packer_;

  v1::Metadata metadata_;
  size_t metadata_bytes_ = 0;
  std::vector<Slice> slices_;
  std::map<std::string, uint64_t, std::less<>> losses_;

  TextMap<uint32_t> strings_ = {{"", 0}};
  TextMap<uint32_t> labels_;
  TextMap<uint32_t> frames_;
  // By the caller and the frame.
  std::unordered_map<uint64_t, uint32_t> stacks_;
  std::vector<std::string> notes_;
  uint64_t string_bytes_ = 0;
  uint64_t counter_bytes_ = 0;
  uint64_t slice_count_ = 0;
  uint64_t lost_count_ = 0;
  int64_t total_ns_ = 0;
  uint32_t process_count_ = 0;
  uint32_t thread_count_entries_ = 0;
  uint32_t gpu_count_ = 0;
  uint32_t track_count_ = 0;
};

}  // namespace warpline
