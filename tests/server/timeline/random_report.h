// Seeded random reports, and their indexes.
#pragma once

#include <random>

#include "server/timeline/build.h"
#include "server/timeline/idle_causes.h"
#include "server/timeline/index.h"
#include "server/trace/memory_tracks.h"
#include "tests/support/test_report.h"

namespace warpline::server {

enum class IndexPasses { kFirst, kBoth };

inline Result<std::shared_ptr<const TimelineIndex>> IndexReportAt(
    const std::string& path, const IndexOptions& options = {},
    IndexPasses passes = IndexPasses::kBoth) {
  const Scratch scratch;
  const std::string index_path = scratch.Path("index");
  RETURN_IF_ERROR(BuildIndex(Must(File::Open(path, O_RDONLY)), index_path, options));
  ASSIGN_OR_RETURN(auto index, TimelineIndex::Open(index_path, FileSize(path)));
  if (passes == IndexPasses::kFirst || !index->lacks_causes()) return index;
  RETURN_IF_ERROR(WriteIdleCauses(*index, Must(LoadTrace(path)), IdleCausesPath(index_path)));
  return TimelineIndex::Open(index_path, FileSize(path));
}

inline std::vector<Slice> SlicesOfLane(const Lane& lane) {
  std::vector<Slice> slices;
  lane.ForEach(0, lane.size(), [&](uint32_t, const Slice& slice) { slices.push_back(slice); });
  return slices;
}

// Tracks of every kind in two processes that share a GPU. Slices tie, touch, overlap, last no time
// and start before the program does; they arrive in order, when they end, or in no order at all.
class RandomTimelineReport {
 public:
  static constexpr int64_t kOriginNs = 5'000;

  RandomTimelineReport(uint64_t seed, size_t count) : random_(seed), report_(Origin()) {
    for (const char* uuid : {"GPU-a", "GPU-a", "GPU-b"}) report_.AddStream(uuid);
    std::vector<v1::TrackKind> kinds(3, v1::TRACK_KIND_STREAM);
    for (int kind = v1::TrackKind_MIN; kind <= v1::TrackKind_MAX; ++kind) {
      // Readings and frames take labels of their own, and have their own tests.
      if (kind == v1::TRACK_KIND_GPU_METRIC || kind == v1::TRACK_KIND_COUNTER ||
          kind == v1::TRACK_KIND_FRAMES) {
        continue;
      }
      v1::Track track;
      track.set_id(report_.writer().NewTrackId());
      track.set_kind(kinds.emplace_back(static_cast<v1::TrackKind>(kind)));
      track.set_process(Below(2));
      track.set_thread(Below(2));
      if (IsMemoryTrack(track.kind()) || DescribesQueue(track.kind())) track.set_gpu(1);
      report_.writer().Put(track);
    }
    std::vector<Slice> slices;
    std::vector<int64_t> now_ns(kinds.size());
    for (size_t i = 0; i < count; ++i) {
      // Half go to one track, so that its tree has several levels.
      const auto track = static_cast<uint32_t>(Below(2) == 0 ? 0 : Below(kinds.size()));
      slices.push_back({.start_ns = now_ns[track] += Skewed(Below(500) == 0 ? 34 : 12),
                        .duration_ns = Skewed(Below(20) == 0 ? 16 : 8),
                        .link = Below(4) == 0 ? 0 : (Below(100) == 0 ? Below(count) : i / 3),
                        .value = IsMemoryTrack(kinds[track]) ? Below(1000) : random_() >> Below(64),
                        .object = IsMemoryTrack(kinds[track]) ? Below(50) : Below(2) * random_(),
                        .track = track,
                        .label = LabelFor(kinds[track])});
    }
    if (seed % 3 == 1) std::shuffle(slices.begin(), slices.end(), random_);
    if (seed % 3 == 2) {
      std::sort(slices.begin(), slices.end(),
                [](const Slice& a, const Slice& b) { return a.end_ns() < b.end_ns(); });
    }
    for (const Slice& slice : slices) report_.writer().Add(slice);
    trace_ = report_.FinishAndLoad();
  }

  std::string path() const { return report_.path(); }
  const Trace& trace() const { return trace_; }
  // As the loader sorts them, with the index's times.
  std::vector<Slice> SlicesOf(uint32_t track) const {
    std::vector<Slice> slices = trace_.tracks[track].slices;
    for (Slice& slice : slices) slice.start_ns -= kOriginNs;
    return slices;
  }

  uint64_t Below(uint64_t end) { return random_() % end; }
  // Of up to `bits` bits, with each number of bits as likely.
  int64_t Skewed(int bits) { return static_cast<int64_t>(Below(uint64_t{1} << Below(bits + 1))); }

 private:
  static v1::Origin Origin() {
    v1::Origin origin;
    origin.set_start_ns(kOriginNs);
    return origin;
  }

  uint32_t MemoryLabelFor(v1::TrackKind track) {
    v1::Label label;
    label.set_kind(Below(2) == 0 ? v1::SLICE_KIND_ALLOCATION : v1::SLICE_KIND_RELEASE);
    if (Below(8) == 0) {
      label.set_kind(Below(2) == 0 ? v1::SLICE_KIND_FAILED_ALLOCATION : v1::SLICE_KIND_RESERVATION);
    }
    if (track == v1::TRACK_KIND_PAGING) {
      label.set_kind(static_cast<v1::SliceKind>(v1::SLICE_KIND_MIGRATION + Below(3)));
    }
    v1::Transfer& transfer = *label.mutable_transfer();
    transfer.set_destination(static_cast<v1::MemoryKind>(Below(v1::MemoryKind_ARRAYSIZE)));
    transfer.set_allocator(static_cast<v1::Allocator>(Below(v1::Allocator_ARRAYSIZE)));
    return report_.writer().InternLabel(label);
  }

  uint32_t LabelFor(v1::TrackKind kind) {
    const std::string name = "name " + std::to_string(Below(100));
    if (kind == v1::TRACK_KIND_STREAM) {
      return Below(4) == 0 ? report_.Label(v1::SLICE_KIND_RENDER_PASS, name) : report_.Kernel(name);
    }
    if (kind == v1::TRACK_KIND_COMMAND_BUFFERS)
      return report_.Label(v1::SLICE_KIND_COMMAND_BUFFER, name);
    if (kind == v1::TRACK_KIND_GPU_LABELS) return report_.Label(v1::SLICE_KIND_GPU_LABEL, name);
    if (kind == v1::TRACK_KIND_DRAWS) return report_.Label(v1::SLICE_KIND_DRAWS, name);
    if (kind == v1::TRACK_KIND_COMPILATION) return report_.Label(v1::SLICE_KIND_COMPILATION, name);
    if (IsMemoryTrack(kind)) return MemoryLabelFor(kind);
    return report_.Label(kind == v1::TRACK_KIND_API ? v1::SLICE_KIND_API : v1::SLICE_KIND_RANGE,
                         name);
  }

  std::mt19937_64 random_;
  TestReport report_;
  Trace trace_;
};

}  // namespace warpline::server
