#include "server/timeline/memory_rows.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "server/analysis/memory/ledger.h"
#include "server/timeline/index.h"
#include "server/trace/memory_tracks.h"

namespace warpline::server {
namespace {

// A counter with a point wherever its bytes change.
class ChartedBytes {
 public:
  explicit ChartedBytes(IndexWriter* out)
      : row_(out, RowWriter::Kind::kCounter, TimelineIndex::kNoTrack, 1) {}

  // `change` wraps around for a fall.
  void Change(int64_t time_ns, uint64_t change) {
    if (change != 0) row_.Add({.start_ns = time_ns, .value = bytes_ += change});
  }
  WrittenRow Finish() && { return std::move(row_).Finish(); }

 private:
  RowWriter row_;
  uint64_t bytes_ = 0;
};

const char* TitleOfAllocatedRow(v1::MemoryClass memory_class) {
  switch (memory_class) {
    case v1::MEMORY_CLASS_TENSORS:
      return "Tensors allocated";
    case v1::MEMORY_CLASS_MANAGED:
      return "Managed memory";
    case v1::MEMORY_CLASS_PINNED:
      return "Pinned host memory";
    default:
      return "Allocated memory";
  }
}

class LevelCharter {
 public:
  LevelCharter(const Trace& tables, IndexWriter* out, WrittenRows* rows)
      : tables_(tables), out_(out), rows_(rows) {
    for (const Track& track : tables.tracks) {
      const v1::Track& about = track.description;
      if (about.kind() != v1::TRACK_KIND_MEMORY || track.slices.empty()) continue;
      first_gpus_.try_emplace(about.process(), GpuOfTrack(tables, about));
    }
  }

  void Chart(const memory::Space& space) {
    ChartLevel(space, &memory::Level::bytes, TitleOfAllocatedRow(space.memory_class));
    if (!space.peak_reserved_bytes) return;
    const bool of_tensors = space.memory_class == v1::MEMORY_CLASS_TENSORS;
    ChartLevel(space, &memory::Level::reserved_bytes,
               of_tensors ? "Tensors reserved" : "Memory with pools' reserve");
  }

 private:
  // The whole, and then each process's part if there are several.
  void ChartLevel(const memory::Space& space, uint64_t memory::Level::*bytes, const char* title) {
    const auto for_each_change = [&](auto visit) {
      uint64_t before = 0;
      for (const memory::Level& level : space.levels) {
        const uint64_t change = level.*bytes - std::exchange(before, level.*bytes);
        if (change != 0) visit(level.process, level.time_ns - tables_.origin.start_ns(), change);
      }
    };
    ChartedBytes whole(out_);
    std::map<uint32_t, ChartedBytes> parts;
    for_each_change([&](uint32_t process, int64_t time_ns, uint64_t change) {
      whole.Change(time_ns, change);
      parts.try_emplace(process, out_);
    });
    if (parts.empty()) return;
    RowsFor(space, parts.begin()->first).push_back({title, {}, std::move(whole).Finish()});
    if (parts.size() == 1) return;
    for_each_change([&](uint32_t process, int64_t time_ns, uint64_t change) {
      parts.at(process).Change(time_ns, change);
    });
    for (auto& [process, part] : parts) {
      RowsFor(space, process).push_back({title, process, std::move(part).Finish()});
    }
  }

  // Pinned memory is no GPU's, so it goes under the first on which its process allocated.
  std::vector<WrittenLevel>& RowsFor(const memory::Space& space, uint32_t process) {
    if (space.memory_class == v1::MEMORY_CLASS_PINNED) return rows_->levels[first_gpus_[process]];
    return rows_->levels[space.gpu.value_or(tables_.gpus.size())];
  }

  const Trace& tables_;
  IndexWriter* out_;
  WrittenRows* rows_;
  // By process.
  std::map<uint32_t, uint32_t> first_gpus_;
};

void WriteFailureRows(const Trace& tables, IndexWriter* out, WrittenRows* rows) {
  std::map<uint32_t, std::vector<Slice>> by_gpu;
  for (const Track& track : tables.tracks) {
    if (!IsAllocationTrack(track.description.kind())) continue;
    for (const Slice& slice : track.slices) {
      if (tables.KindOf(slice) != v1::SLICE_KIND_FAILED_ALLOCATION) continue;
      by_gpu[GpuOfTrack(tables, track.description)].push_back(
          {.start_ns = slice.start_ns - tables.origin.start_ns(),
           .link = slice.link,
           .value = slice.value,
           .object = slice.track,
           .label = slice.label});
    }
  }
  for (auto& [gpu, failures] : by_gpu) {
    std::stable_sort(failures.begin(), failures.end(),
                     [](const Slice& a, const Slice& b) { return a.start_ns < b.start_ns; });
    RowWriter row(out, RowWriter::Kind::kSlices, TimelineIndex::kNoTrack, 1);
    for (const Slice& failure : failures) row.Add(failure);
    rows->failures[gpu] = std::move(row).Finish();
  }
}

}  // namespace

void MemoryRowWriter::Keep(const Slice& slice) {
  if (++event_count_ <= max_events_) tables_.tracks[slice.track].slices.push_back(slice);
}

void MemoryRowWriter::Add(std::span<const Slice> slices) {
  Track& track = tables_.tracks[slices.front().track];
  if (IsAllocationTrack(track.description.kind())) {
    for (const Slice& slice : slices) Keep(slice);
    return;
  }
  // One slice stands for the time of all.
  if (track.slices.empty()) {
    track.slices.push_back(slices.front());
    track.slices.front().value = 0;
  }
  int64_t end_ns = track.slices.front().end_ns();
  const bool holds_calls = track.description.kind() == v1::TRACK_KIND_API;
  for (const Slice& slice : slices) {
    end_ns = std::max(end_ns, slice.end_ns());
    if (holds_calls && slice.value == memory::kCudaOutOfMemory) Keep(slice);
  }
  track.slices.front().duration_ns = end_ns - track.slices.front().start_ns;
}

bool MemoryRowWriter::Write(IndexWriter* out, WrittenRows* rows) {
  const bool fits = event_count_ <= max_events_;
  if (fits && event_count_ > 0) {
    const memory::Ledger ledger(tables_);
    LevelCharter charter(tables_, out, rows);
    for (const memory::Space& space : ledger.spaces()) charter.Chart(space);
    WriteFailureRows(tables_, out, rows);
  }
  for (Track& track : tables_.tracks) track.slices = std::vector<Slice>();
  return fits;
}

}  // namespace warpline::server
