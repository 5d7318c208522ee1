#include "agent/watch/excerpt.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "common/report/slice_codec.h"
#include "common/report/writer.h"

namespace warpline::agent {
namespace {

bool IsDeviceWork(v1::SliceKind kind) {
  return kind == v1::SLICE_KIND_KERNEL || kind == v1::SLICE_KIND_COPY ||
         kind == v1::SLICE_KIND_MEMSET;
}

bool HoldsStack(v1::SliceKind kind) {
  return kind == v1::SLICE_KIND_SAMPLE || kind == v1::SLICE_KIND_BLOCKED ||
         kind == v1::SLICE_KIND_OS_CALL || kind == v1::SLICE_KIND_BACKTRACE;
}

// Gives what a log's slices name their ids in a report. The log may know one thing by several ids,
// from different generations or sessions.
class Renumbering {
 public:
  Renumbering(const FlightLog& log, ReportWriter* writer) : log_(log), writer_(writer) {}

  uint32_t Label(uint32_t id, bool unfinished) {
    const auto [known, added] = labels_.try_emplace(uint64_t{id} << 1 | uint64_t{unfinished});
    if (!added) return known->second;
    v1::Label label = *log_.FindLabel(id);
    label.set_name(String(label.name()));
    if (label.has_annotation()) {
      label.mutable_annotation()->set_domain(String(label.annotation().domain()));
      if (unfinished) label.mutable_annotation()->set_unfinished(true);
    }
    return known->second = writer_->InternLabel(label);
  }

  uint32_t Stack(uint32_t id) {
    std::vector<std::pair<uint32_t, uint32_t>> missing;
    for (const FlightLog::Stack* stack = log_.stacks.Find(id);
         stack != nullptr && !stacks_.contains(id); stack = log_.stacks.Find(id)) {
      missing.emplace_back(id, stack->frame);
      id = stack->caller;
    }
    uint32_t caller = stacks_[id];
    std::reverse(missing.begin(), missing.end());
    for (const auto& [stack, frame] : missing) {
      caller = stacks_[stack] = writer_->InternStack(caller, Frame(frame));
    }
    return caller;
  }

  // kNoRoom if the log has forgotten it.
  uint32_t Track(uint32_t id) {
    const auto [known, added] = tracks_.try_emplace(id, ReportWriter::kNoRoom);
    const auto found = added ? log_.tracks.find(id) : log_.tracks.end();
    if (found == log_.tracks.end()) return known->second;
    v1::Track track = found->second.entry;
    const bool is_metric = track.kind() == v1::TRACK_KIND_GPU_METRIC;
    if (!is_metric) track.set_process(Process(track.process()));
    if (track.has_gpu()) track.set_gpu(Gpu(track.gpu()));
    const auto [place, is_new] =
        places_.try_emplace({track.kind(), track.process(), track.thread(), track.gpu(),
                             is_metric ? id : track.stream()});
    if (is_new) place->second = writer_->NewTrackId();
    track.set_id(place->second);
    if (is_new || !track.name().empty()) writer_->Put(track);
    return known->second = place->second;
  }

 private:
  uint32_t String(uint32_t id) {
    const std::string* text = log_.FindString(id);
    return text != nullptr ? writer_->InternString(*text) : ReportWriter::kNoRoom;
  }

  uint32_t Frame(uint32_t id) {
    if (id >= log_.frames.size()) return ReportWriter::kNoRoom;
    v1::Frame frame = log_.frames[id];
    frame.set_name(String(frame.name()));
    frame.set_file(String(frame.file()));
    frame.set_module(String(frame.module()));
    return writer_->InternFrame(frame);
  }

  uint32_t Process(uint32_t id) {
    const auto found = log_.processes.find(id);
    v1::Process process = found != log_.processes.end() ? found->second.entry : v1::Process();
    const auto [known, added] =
        processes_.try_emplace({process.host_pid(), process.pid(), process.name()});
    if (added) known->second = writer_->NewProcessId();
    process.set_id(known->second);
    if (added || process.cupti_version() != 0) writer_->Put(process);
    return known->second;
  }

  uint32_t Gpu(uint32_t id) {
    const auto [known, added] = gpus_.try_emplace(id);
    if (!added) return known->second;
    const auto found = log_.gpus.find(id);
    v1::Gpu gpu = found != log_.gpus.end() ? found->second : v1::Gpu();
    gpu.set_id(known->second = writer_->NewGpuId());
    writer_->Put(gpu);
    return known->second;
  }

  const FlightLog& log_;
  ReportWriter* writer_;
  std::unordered_map<uint64_t, uint32_t> labels_;
  std::unordered_map<uint32_t, uint32_t> stacks_;
  std::unordered_map<uint32_t, uint32_t> tracks_;
  std::unordered_map<uint32_t, uint32_t> gpus_;
  std::map<std::tuple<v1::TrackKind, uint32_t, uint32_t, uint32_t, uint32_t>, uint32_t> places_;
  std::map<std::tuple<int32_t, int32_t, std::string>, uint32_t> processes_;
};

class ExcerptWriter {
 public:
  explicit ExcerptWriter(const Excerpt& excerpt) : excerpt_(excerpt), log_(excerpt.log) {}

  Status Write(const std::string& path) {
    RETURN_IF_ERROR(FindEarlyLaunches());
    v1::Origin origin = excerpt_.origin;
    origin.set_start_ns(earliest_ns_);
    origin.set_start_unix_ns(origin.start_unix_ns() - (start_ns_ - earliest_ns_));
    ASSIGN_OR_RETURN(ReportWriter writer, ReportWriter::Create(path, origin));
    writer.AddClockPair(origin.start_ns(), origin.start_unix_ns());
    for (const std::string& note : excerpt_.notes) writer.AddNote(note);
    for (const FlightLog::Note& note : log_.notes) writer.AddNote(note.text);
    for (const FlightLog::Loss& loss : log_.losses) {
      if (loss.time_ns >= start_ns_) writer.AddLoss(loss.what.cause(), loss.what.events());
    }
    Renumbering ids(log_, &writer);
    RETURN_IF_ERROR(ForEachSlice([&](const Slice& slice) { Copy(slice, &ids, &writer); }));
    for (const Slice& range : excerpt_.open_ranges) Copy(range, &ids, &writer);
    return writer.Finish(excerpt_.ending);
  }

 private:
  template <typename Visit>
  Status ForEachSlice(Visit visit) const {
    std::vector<Slice> slices;
    for (const FlightLog::Chunk& chunk : log_.chunks) {
      ChunkHeader header{};
      std::memcpy(&header, chunk.bytes->data(), sizeof header);
      ASSIGN_OR_RETURN(const std::string raw,
                       UnpackChunk(header, std::string_view(*chunk.bytes).substr(sizeof header)));
      RETURN_IF_ERROR(DecodeSlices(raw, &slices));
      for (const Slice& slice : slices) visit(slice);
    }
    return {};
  }

  v1::SliceKind KindOf(const Slice& slice) const {
    const v1::Label* label = log_.FindLabel(slice.label);
    return label != nullptr ? label->kind() : v1::SLICE_KIND_UNSPECIFIED;
  }

  bool Touches(const Slice& slice) const {
    return slice.start_ns <= end_ns_ && slice.end_ns() >= start_ns_;
  }

  // Finds the links that cross the window's start. Few slices lie before it, so those are held.
  Status FindEarlyLaunches() {
    RETURN_IF_ERROR(ForEachSlice([&](const Slice& slice) {
      if (slice.start_ns >= start_ns_) return;
      const v1::SliceKind kind = KindOf(slice);
      if (kind == v1::SLICE_KIND_API && slice.link != 0) early_[slice.link] = {slice.start_ns};
      if (Touches(slice) && StaysWhole(kind)) earliest_ns_ = std::min(earliest_ns_, slice.start_ns);
    }));
    return ForEachSlice([&](const Slice& slice) {
      const auto call = Touches(slice) ? early_.find(slice.link) : early_.end();
      if (call == early_.end()) return;
      call->second.wanted = true;
      earliest_ns_ = std::min(earliest_ns_, call->second.start_ns);
    });
  }

  // A migration that was cut would seem faster than it was.
  static bool StaysWhole(v1::SliceKind kind) {
    return IsDeviceWork(kind) || kind == v1::SLICE_KIND_API || kind == v1::SLICE_KIND_MIGRATION;
  }

  bool BelongsToEarlyCall(const Slice& slice, v1::SliceKind kind) const {
    if (slice.start_ns > end_ns_ || IsDeviceWork(kind)) return false;
    const auto call = early_.find(slice.link);
    return call != early_.end() && call->second.wanted;
  }

  bool ShowsMetricsOf(uint32_t track) const {
    if (excerpt_.gpus.empty() || !log_.tracks.contains(track)) return true;
    const auto gpu = log_.gpus.find(log_.tracks.at(track).entry.gpu());
    return gpu != log_.gpus.end() && excerpt_.gpus.contains(gpu->second.uuid());
  }

  void Copy(Slice slice, Renumbering* ids, ReportWriter* writer) const {
    const v1::SliceKind kind = KindOf(slice);
    const bool touches = Touches(slice);
    if (!touches && !BelongsToEarlyCall(slice, kind)) return;
    if (kind == v1::SLICE_KIND_READING && !ShowsMetricsOf(slice.track)) return;
    const bool goes_on = slice.end_ns() > end_ns_;
    if (touches && !StaysWhole(kind)) {
      const int64_t end_ns = std::min(slice.end_ns(), end_ns_);
      slice.start_ns = std::max(slice.start_ns, start_ns_);
      slice.duration_ns = end_ns - slice.start_ns;
    }
    slice.track = ids->Track(slice.track);
    if (kind == v1::SLICE_KIND_UNSPECIFIED || slice.track == ReportWriter::kNoRoom) {
      return writer->AddLoss("the flight recorder had no room for their names", 1);
    }
    slice.label = ids->Label(slice.label, goes_on && kind == v1::SLICE_KIND_RANGE);
    if (HoldsStack(kind)) slice.object = ids->Stack(slice.object);
    writer->Add(slice);
  }

  struct EarlyCall {
    int64_t start_ns;
    bool wanted = false;
  };

  const Excerpt& excerpt_;
  const FlightLog& log_;
  int64_t start_ns_ = excerpt_.origin.start_ns();
  int64_t end_ns_ = excerpt_.ending.end_ns();
  int64_t earliest_ns_ = start_ns_;
  // The calls that began before the window, by link.
  std::unordered_map<uint64_t, EarlyCall> early_;
};

}  // namespace

Status WriteExcerpt(const Excerpt& excerpt, const std::string& path) {
  return ExcerptWriter(excerpt).Write(path);
}

}  // namespace warpline::agent
