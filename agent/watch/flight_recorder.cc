#include "agent/watch/flight_recorder.h"

#include <algorithm>

#include "common/clock.h"
#include "common/range_name.h"
#include "common/report/slice_codec.h"

namespace warpline::agent {
namespace {

// Small, so that little more than the window is kept.
constexpr size_t kSlicesInFlightChunk = kMaxSlicesPerChunk / 4;
constexpr int64_t kFlightChunkNs = 250 * kMillisecond;
constexpr size_t kMaxFlightNotes = 200;
constexpr int64_t kGenerationNs = 60 * kSecond;
// Three generations are remembered even with no slice, so each gets a small share of the memory.
constexpr uint64_t kGenerationShare = 16;
// Roughly what an entry takes besides its text, with the allocator's overhead.
constexpr size_t kStringCost = 64;
constexpr size_t kMessageCost = 160;
constexpr size_t kStackCost = 16;

}  // namespace

FlightRecorder::FlightRecorder(uint64_t max_bytes, std::string range)
    : max_bytes_(max_bytes), range_(std::move(range)), generation_since_ns_(MonotonicNs()) {}

void FlightRecorder::Charge(size_t bytes) {
  name_bytes_.back() += bytes;
  bytes_ += bytes;
}

uint32_t FlightRecorder::InternString(std::string_view text) {
  if (const auto found = string_ids_.find(text); found != string_ids_.end()) return found->second;
  Charge(text.size() + kStringCost);
  return string_ids_.emplace(text, log_.brief_strings.Add(ToUtf8(text), generation_)).first->second;
}

uint32_t FlightRecorder::InternLabel(const v1::Label& label) {
  const auto [known, added] = label_ids_.try_emplace(label.SerializeAsString());
  if (!added) return known->second;
  Charge(kMessageCost);
  const std::string* name = log_.FindString(label.name());
  const std::string* domain = log_.FindString(label.annotation().domain());
  const bool watched = !range_.empty() && label.kind() == v1::SLICE_KIND_RANGE && name != nullptr &&
                       domain != nullptr && NamesRange(range_, *domain, *name);
  return known->second = log_.brief_labels.Add({label, watched}, generation_);
}

uint32_t FlightRecorder::InternStack(uint32_t caller, uint32_t frame) {
  const auto [known, added] = stack_ids_.try_emplace(uint64_t{caller} << 32 | frame);
  if (!added) return known->second;
  Charge(kStackCost);
  return known->second = log_.stacks.Add({caller, frame}, generation_);
}

void FlightRecorder::Add(const v1::Metadata& metadata) {
  const auto append = [](const auto& from, auto* to) {
    to->insert(to->end(), from.begin(), from.end());
  };
  append(metadata.strings(), &log_.strings);
  append(metadata.labels(), &log_.labels);
  append(metadata.frames(), &log_.frames);
  for (const std::string& text : metadata.notes()) {
    std::erase_if(log_.notes, [&](const FlightLog::Note& note) { return note.text == text; });
    if (log_.notes.size() < kMaxFlightNotes) log_.notes.push_back({MonotonicNs(), text});
  }
  for (const v1::Gpu& gpu : metadata.gpus()) log_.gpus[gpu.id()] = gpu;
  for (const v1::Process& process : metadata.processes()) {
    log_.processes[process.id()] = {process, generation_};
  }
  for (const v1::Track& track : metadata.tracks()) {
    log_.tracks[track.id()] = {track, generation_};
    if (track.kind() == v1::TRACK_KIND_STREAM && track.has_gpu()) used_gpus_.insert(track.gpu());
  }
  Charge(kMessageCost * (metadata.processes_size() + metadata.tracks_size()));
  for (const v1::Loss& loss : metadata.losses()) log_.losses.push_back({MonotonicNs(), loss});
}

std::optional<WatchedRange> FlightRecorder::AsWatched(const Slice& slice) const {
  const FlightLog::BriefLabel* brief = log_.brief_labels.Find(slice.label);
  if (brief == nullptr || !brief->watched) return std::nullopt;
  const auto track = log_.tracks.find(slice.track);
  if (track == log_.tracks.end()) return std::nullopt;
  const auto found = log_.processes.find(track->second.entry.process());
  if (found == log_.processes.end()) return std::nullopt;
  const v1::Process& process = found->second.entry;
  return WatchedRange{
      static_cast<uint32_t>(process.host_pid() != 0 ? process.host_pid() : process.pid()),
      slice.start_ns, slice.end_ns(), brief->label.annotation().unfinished()};
}

void FlightRecorder::Add(const Slice& slice) {
  if (const std::optional<WatchedRange> range = AsWatched(slice)) watched_.push_back(*range);
  if (open_chunk_.empty()) opened_ns_ = MonotonicNs();
  open_chunk_.push_back(slice);
  if (open_chunk_.size() == kSlicesInFlightChunk) CloseChunk(MonotonicNs());
}

std::set<std::string> FlightRecorder::UsedGpus() const {
  std::set<std::string> uuids;
  for (const uint32_t id : used_gpus_) {
    if (const auto gpu = log_.gpus.find(id); gpu != log_.gpus.end()) {
      uuids.insert(gpu->second.uuid());
    }
  }
  return uuids;
}

void FlightRecorder::CloseChunk(int64_t now_ns) {
  if (open_chunk_.empty()) return;
  std::stable_sort(open_chunk_.begin(), open_chunk_.end(),
                   [](const Slice& a, const Slice& b) { return a.track < b.track; });
  const EncodedSlices encoded = EncodeSlices(open_chunk_);
  if (Result<std::string> packed = packer_.Pack(ChunkKind::kSlices, encoded.bytes, encoded.breaks);
      packed.ok()) {
    // The copy lacks the spare room that compressing needed.
    log_.chunks.push_back({std::make_shared<const std::string>(*packed), now_ns, generation_});
    bytes_ += packed->size();
  } else {
    v1::Loss loss;
    loss.set_cause(packed.status().message());
    loss.set_events(open_chunk_.size());
    log_.losses.push_back({now_ns, std::move(loss)});
  }
  open_chunk_.clear();
}

void FlightRecorder::DropChunk() {
  bytes_ -= log_.chunks.front().bytes->size();
  log_.chunks.pop_front();
  ForgetUnusedNames();
}

void FlightRecorder::BeginGeneration(int64_t now_ns) {
  CloseChunk(now_ns);
  ++generation_;
  generation_since_ns_ = now_ns;
  name_bytes_.push_back(0);
  string_ids_.clear();
  label_ids_.clear();
  stack_ids_.clear();
  ForgetUnusedNames();
}

void FlightRecorder::ForgetUnusedNames() {
  const uint32_t used = log_.chunks.empty() ? generation_ : log_.chunks.front().generation;
  // One more, for a slice that waited for its stack while the generation changed.
  const size_t kept = generation_ - used + 2;
  if (name_bytes_.size() <= kept) return;
  for (; name_bytes_.size() > kept; name_bytes_.pop_front()) bytes_ -= name_bytes_.front();
  const uint32_t oldest = used - 1;
  log_.brief_strings.ForgetBefore(oldest);
  log_.brief_labels.ForgetBefore(oldest);
  log_.stacks.ForgetBefore(oldest);
  std::erase_if(log_.processes, [&](const auto& one) { return one.second.generation < oldest; });
  std::erase_if(log_.tracks, [&](const auto& one) {
    return one.second.generation < oldest && one.second.entry.kind() != v1::TRACK_KIND_GPU_METRIC;
  });
}

bool FlightRecorder::Trim(int64_t now_ns, int64_t keep_ns, int64_t protect_ns) {
  if (now_ns - generation_since_ns_ >= kGenerationNs ||
      name_bytes_.back() > max_bytes_ / kGenerationShare) {
    BeginGeneration(now_ns);
  } else if (now_ns - opened_ns_ >= kFlightChunkNs) {
    CloseChunk(now_ns);
  }
  while (!log_.chunks.empty() && log_.chunks.front().closed_ns < keep_ns) DropChunk();
  while (bytes_ > max_bytes_ && !log_.chunks.empty()) {
    if (log_.chunks.front().closed_ns >= protect_ns) return false;
    log_.overflowed_ns = log_.chunks.front().closed_ns;
    DropChunk();
  }
  const int64_t oldest_ns = std::max(keep_ns, log_.overflowed_ns);
  while (!log_.losses.empty() && log_.losses.front().time_ns < oldest_ns) log_.losses.pop_front();
  return true;
}

void FlightRecorder::ForgetNotesBefore(int64_t time_ns) {
  std::erase_if(log_.notes, [&](const FlightLog::Note& note) { return note.time_ns < time_ns; });
}

FlightLog FlightRecorder::Snapshot() {
  CloseChunk(MonotonicNs());
  return log_;
}

}  // namespace warpline::agent
