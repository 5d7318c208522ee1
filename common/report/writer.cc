#include "common/report/writer.h"

#include <algorithm>

#include "common/report/endless_report.h"
#include "common/report/slice_codec.h"

namespace warpline {
namespace {

constexpr size_t kMetadataChunkBytes = size_t{1} << 20;
constexpr size_t kMaxUnwrittenBytes = size_t{32} << 20;
constexpr size_t kMaxNotes = 100;
// Charged for each string besides its text, so that the byte limit also bounds their number.
constexpr size_t kStringOverheadBytes = 32;
constexpr std::string_view kNoRoomForNames = "past the limit on distinct names in a report";

}  // namespace

Result<ReportWriter> ReportWriter::Create(const std::string& path, const v1::Origin& origin) {
  ASSIGN_OR_RETURN(File file, File::Open(path, O_WRONLY | O_CREAT | O_TRUNC));
  ReportWriter writer(std::move(file));
  writer.unwritten_ = ReportHeader();
  *writer.metadata_.mutable_origin() = origin;
  RETURN_IF_ERROR(writer.Flush());
  return writer;
}

uint32_t ReportWriter::InternString(std::string_view text) {
  if (const auto found = strings_.find(text); found != strings_.end()) return found->second;
  std::string valid = ToUtf8(text);
  const size_t cost = valid.size() + kStringOverheadBytes;
  if (cost > kMetadataChunkBytes || string_bytes_ + cost > kMaxStringBytes) return kNoRoom;
  string_bytes_ += cost;
  metadata_bytes_ += cost;
  metadata_.add_strings(std::move(valid));
  const uint32_t id = strings_.emplace(text, strings_.size()).first->second;
  FlushIfFull();
  return id;
}

uint32_t ReportWriter::InternLabel(const v1::Label& label) {
  if (label.name() == kNoRoom || label.annotation().domain() == kNoRoom) return kNoRoom;
  std::string key = label.SerializeAsString();
  if (const auto found = labels_.find(key); found != labels_.end()) return found->second;
  if (labels_.size() == kMaxLabels) return kNoRoom;
  metadata_bytes_ += key.size();
  *metadata_.add_labels() = label;
  const uint32_t id = labels_.emplace(std::move(key), labels_.size()).first->second;
  FlushIfFull();
  return id;
}

uint32_t ReportWriter::InternFrame(const v1::Frame& frame) {
  if (std::max({frame.name(), frame.file(), frame.module()}) == kNoRoom) return kNoRoom;
  std::string key = frame.SerializeAsString();
  if (const auto found = frames_.find(key); found != frames_.end()) return found->second;
  if (frames_.size() == kMaxFrames) return kNoRoom;
  metadata_bytes_ += key.size() + sizeof(uint32_t);
  *metadata_.add_frames() = frame;
  const uint32_t id = frames_.emplace(std::move(key), frames_.size()).first->second;
  FlushIfFull();
  return id;
}

uint32_t ReportWriter::InternStack(uint32_t caller, uint32_t frame) {
  if (endless_ != nullptr && frame != kNoRoom) return endless_->InternStack(caller, frame);
  const uint64_t key = uint64_t{caller} << 32 | frame;
  if (const auto found = stacks_.find(key); found != stacks_.end()) return found->second;
  if (frame == kNoRoom || stacks_.size() == kMaxStacks) {
    AddNote("Some call stacks lack frames, because the report reached its limit on them.");
    return caller;
  }
  metadata_bytes_ += sizeof key;
  metadata_.add_stack_frames(frame);
  metadata_.add_stack_callers(caller);
  const uint32_t id = stacks_.emplace(key, stacks_.size() + 1).first->second;
  FlushIfFull();
  return id;
}

bool ReportWriter::HasSpareLabels() const {
  return labels_.size() < size_t{kMaxLabels} / 4 * 3 && string_bytes_ < kMaxStringBytes / 4 * 3;
}

uint32_t ReportWriter::InternBriefString(std::string_view text) {
  return endless_ != nullptr ? endless_->InternString(text) : InternString(text);
}

uint32_t ReportWriter::InternBriefLabel(const v1::Label& label) {
  if (endless_ == nullptr || label.name() == kNoRoom) return InternLabel(label);
  return endless_->InternLabel(label);
}

uint32_t ReportWriter::generation() const {
  return endless_ != nullptr ? endless_->generation() : 0;
}

uint32_t ReportWriter::NewTrackId() {
  return track_count_ < (endless_ != nullptr ? kNoRoom : kMaxTracks) ? track_count_++ : kNoRoom;
}

void ReportWriter::Put(const v1::Process& process) {
  *metadata_.add_processes() = process;
  metadata_bytes_ += process.ByteSizeLong();
}

void ReportWriter::Put(const v1::Gpu& gpu) {
  *metadata_.add_gpus() = gpu;
  metadata_bytes_ += gpu.ByteSizeLong();
}

void ReportWriter::Put(const v1::Track& track) {
  if (track.id() == kNoRoom) return;
  *metadata_.add_tracks() = track;
  metadata_bytes_ += track.ByteSizeLong();
  FlushIfFull();
}

void ReportWriter::Add(const Slice& slice) {
  // A reader refuses a report whose durations cannot be added up.
  if (!HasValidTimes(slice) || slice.duration_ns > INT64_MAX - total_ns_) {
    return AddLoss("invalid timestamps", 1);
  }
  if (slice.label == kNoRoom) return AddLoss(kNoRoomForNames, 1);
  if (slice.track == kNoRoom) return AddLoss("past the limit on tracks in a report", 1);
  if (endless_ != nullptr) {
    ++slice_count_;
    if (metadata_bytes_ > 0) Flush().Ignore();
    return endless_->Add(slice);
  }
  if (slice_count_ == kMaxSlices) return AddLoss("past the limit on events in a report", 1);
  if (unwritten_.size() > kMaxUnwrittenBytes) return AddLoss("the disk was full", 1);
  slices_.push_back(slice);
  ++slice_count_;
  total_ns_ += slice.duration_ns;
  FlushIfFull();
}

bool ReportWriter::ChargeCounters(size_t bytes) {
  bytes = std::max(bytes, kMinCounterEntryBytes);
  // Half a chunk, since the chunk also holds what was added before.
  if (bytes > kMaxChunkBytes / 2 || counter_bytes_ + bytes > kMaxCounterBytes) {
    AddLoss("past the limit on kernel measurements in a report", 1);
    return false;
  }
  counter_bytes_ += bytes;
  metadata_bytes_ += bytes;
  return true;
}

void ReportWriter::Add(const v1::Measurement& measurement) {
  const auto& metrics = measurement.metrics();
  if (measurement.label() == kNoRoom || std::ranges::count(metrics, kNoRoom) > 0) {
    return AddLoss(kNoRoomForNames, 1);
  }
  if (ChargeCounters(measurement.ByteSizeLong())) *metadata_.add_measurements() = measurement;
  FlushIfFull();
}

void ReportWriter::Add(const v1::KernelSamples& samples) {
  const auto unnamed = [](const v1::Instruction& instruction) {
    return instruction.function() == kNoRoom || instruction.file() == kNoRoom;
  };
  if (samples.label() == kNoRoom || std::ranges::any_of(samples.instructions(), unnamed)) {
    return AddLoss(kNoRoomForNames, 1);
  }
  if (ChargeCounters(samples.ByteSizeLong())) *metadata_.add_samples() = samples;
  FlushIfFull();
}

void ReportWriter::Add(const v1::SourceFile& source) {
  if (ChargeCounters(source.ByteSizeLong())) *metadata_.add_sources() = source;
  FlushIfFull();
}

void ReportWriter::Put(const v1::Pipeline& pipeline) {
  // Pipelines pack so well that a server would refuse many as a bomb. So they are charged what it
  // takes them to need in memory, of which it allows any report this much.
  constexpr size_t kGrowthInMemory = 12;
  const size_t bytes = std::max(pipeline.ByteSizeLong() * kGrowthInMemory, kMinCounterEntryBytes);
  if (pipeline.ByteSizeLong() > kMaxChunkBytes / 2 || counter_bytes_ + bytes > kMaxCounterBytes) {
    return AddLoss("past the limit on pipelines in a report", 1);
  }
  counter_bytes_ += bytes;
  metadata_bytes_ += pipeline.ByteSizeLong();
  *metadata_.add_pipelines() = pipeline;
  FlushIfFull();
}

void ReportWriter::Add(const v1::ShaderCode& code) {
  // The pipelines that follow matter more.
  if (counter_bytes_ + code.ByteSizeLong() > kMaxCounterBytes / 8 * 5) {
    return AddNote("The code of some shaders is missing, because the report reached its limit.");
  }
  if (ChargeCounters(code.ByteSizeLong())) *metadata_.add_shader_codes() = code;
  FlushIfFull();
}

void ReportWriter::Add(const v1::MetricInfo& metric) {
  if (ChargeCounters(metric.ByteSizeLong())) *metadata_.add_metrics() = metric;
  FlushIfFull();
}

void ReportWriter::Add(const v1::Total& total) {
  if (total.label() == kNoRoom) return AddLoss(kNoRoomForNames, 1);
  if (ChargeCounters(total.ByteSizeLong())) *metadata_.add_totals() = total;
  FlushIfFull();
}

void ReportWriter::Add(const v1::Table& table) {
  if (ChargeCounters(table.ByteSizeLong())) *metadata_.add_tables() = table;
  FlushIfFull();
}

void ReportWriter::Add(const v1::ThreadCount& count) {
  if (count.name() == kNoRoom) return AddLoss(kNoRoomForNames, 1);
  if (thread_count_entries_ == kMaxThreadCounts) {
    return AddLoss("past the limit on CPU counts in a report", 1);
  }
  ++thread_count_entries_;
  metadata_bytes_ += count.ByteSizeLong();
  *metadata_.add_thread_counts() = count;
  FlushIfFull();
}

void ReportWriter::AddClockPair(int64_t monotonic_ns, int64_t unix_ns) {
  v1::ClockPair* pair = metadata_.add_clocks();
  pair->set_monotonic_ns(monotonic_ns);
  pair->set_unix_ns(unix_ns);
}

void ReportWriter::AddLoss(std::string_view cause, uint64_t events) {
  if (events == 0) return;
  auto found = losses_.find(cause);
  if (found == losses_.end()) found = losses_.emplace(cause, 0).first;
  found->second += events;
  lost_count_ += events;
}

void ReportWriter::AddNote(std::string_view note) {
  if (endless_ != nullptr) return metadata_.add_notes(ToUtf8(note));
  if (notes_.size() > kMaxNotes || std::find(notes_.begin(), notes_.end(), note) != notes_.end()) {
    return;
  }
  metadata_.add_notes(notes_.size() < kMaxNotes ? ToUtf8(note) : "Further notes were left out.");
  notes_.emplace_back(note);
}

void ReportWriter::FlushIfFull() {
  if (slices_.size() < kMaxSlicesPerChunk && metadata_bytes_ < kMetadataChunkBytes) return;
  // The bytes stay in `unwritten_`, so the owner's next Flush meets any lasting failure.
  Flush().Ignore();
}

Status ReportWriter::Pack() {
  for (const auto& [cause, events] : losses_) {
    v1::Loss* loss = metadata_.add_losses();
    loss->set_cause(cause);
    loss->set_events(events);
  }
  losses_.clear();
  if (endless_ != nullptr) {
    endless_->Add(metadata_);
    metadata_.Clear();
    metadata_bytes_ = 0;
    return {};
  }

  // Metadata goes first, so that no prefix of the file holds a slice without its label and track.
  if (const std::string raw = metadata_.SerializeAsString(); !raw.empty()) {
    ASSIGN_OR_RETURN(const std::string chunk, packer_.Pack(ChunkKind::kMetadata, raw));
    unwritten_ += chunk;
    metadata_.Clear();
    metadata_bytes_ = 0;
  }
  if (slices_.empty()) return {};
  std::stable_sort(slices_.begin(), slices_.end(),
                   [](const Slice& a, const Slice& b) { return a.track < b.track; });
  const EncodedSlices encoded = EncodeSlices(slices_);
  slices_.clear();
  ASSIGN_OR_RETURN(const std::string chunk,
                   packer_.Pack(ChunkKind::kSlices, encoded.bytes, encoded.breaks));
  unwritten_ += chunk;
  return {};
}

Status ReportWriter::Flush() {
  RETURN_IF_ERROR(Pack());
  if (!file_) return {};
  // A failed write leaves a prefix of these same bytes, so repeating it changes nothing that an
  // uploader has already read.
  RETURN_IF_ERROR(file_->WriteAt(file_bytes_, unwritten_));
  file_bytes_ += unwritten_.size();
  unwritten_.clear();
  return {};
}

Status ReportWriter::Finish(const v1::Ending& ending) {
  RETURN_IF_ERROR(Pack());
  *metadata_.mutable_ending() = ending;
  return Flush();
}

}  // namespace warpline
