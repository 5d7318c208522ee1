#include "server/timeline/build.h"

#include <algorithm>

#include "common/text.h"
#include "common/units.h"
#include "server/analysis/kernels/kernel_list.h"
#include "server/timeline/activity.h"
#include "server/timeline/index.h"
#include "server/timeline/layout.h"
#include "server/timeline/memory_rows.h"
#include "server/timeline/readings.h"
#include "server/timeline/slice_sorter.h"
#include "server/timeline/zoom_levels.h"
#include "server/trace/load.h"
#include "server/trace/totals.h"
#include "server/trace/whereabouts.h"

namespace warpline::server {
namespace {

// Rows get fewer lanes each in a report of very many tracks.
constexpr size_t kMaxIndexLanes = size_t{1} << 21;

// Where each stage ends, as a share of the time that a large report takes.
constexpr double kReadShare = 0.35;
constexpr double kTracksShare = 0.65;
constexpr double kGpusShare = 0.8;
constexpr double kZoomShare = 0.95;

class IndexBuilder {
 public:
  IndexBuilder(File file, const IndexOptions& options)
      : path_(file.path()), options_(options), out_(std::move(file)) {}

  Status Build(const File& report) {
    RETURN_IF_ERROR(WriteTracks(report));
    RETURN_IF_ERROR(WriteGpus());
    RETURN_IF_ERROR(WriteZoomLevels());
    IndexHeader header{};
    ASSIGN_OR_RETURN(header.report_bytes, report.Size());
    WriteRows(&header);
    WriteTables(&header);
    return out_.Finish(header);
  }

 private:
  struct OpenTrack {
    uint32_t id;
    RowWriter row;
    ReadingSums readings;
  };

  Status TellProgress(double from, double to, uint64_t done, uint64_t all) const {
    RETURN_IF_ERROR(out_.status());
    const double share = static_cast<double>(done) / static_cast<double>(std::max(all, done + 1));
    return options_.on_progress(from + (to - from) * share);
  }

  Status WriteTracks(const File& report) {
    SliceSorter sorter(path_ + ".runs", options_.run_slices);
    const TraceStream stream = {
        .on_slices = [&](std::span<const Slice> slices) { return sorter.Add(slices); },
        .on_progress = [&](double share) { return options_.on_progress(share * kReadShare); }};
    ASSIGN_OR_RETURN(tables_, StreamTrace(report, stream));
    event_count_ = sorter.size();
    max_lanes_ = std::min<size_t>(options_.max_lanes, kMaxIndexLanes / (tables_.tracks.size() + 1));
    MemoryRowWriter memory(&tables_, options_.max_memory_events);
    uint64_t done = 0;
    RETURN_IF_ERROR(std::move(sorter).Drain([&](std::span<const Slice> slices) {
      AddToTrack(slices);
      memory.Add(slices);
      return TellProgress(kReadShare, kTracksShare, done += slices.size(), event_count_);
    }));
    CloseTrack();
    if (!memory.Write(&out_, &rows_)) {
      timeline_.add_notes(
          Format("The timeline does not chart the memory of a report with over {} allocations and "
                 "releases; `warpline memory` does.",
                 FormatCount(options_.max_memory_events)));
    }
    if (whole_.start_ns > whole_.end_ns) whole_ = {};
    return out_.Flush();
  }

  void AddToTrack(std::span<const Slice> slices) {
    const uint32_t id = slices.front().track;
    if (track_ && track_->id != id) CloseTrack();
    const v1::Track& about = tables_.tracks[id].description;
    const bool has_readings = IsReadingTrack(about);
    if (!track_) {
      track_ = {id,
                has_readings ? RowWriter(&out_, RowWriter::Kind::kCounter, id, 1)
                             : RowWriter(&out_, RowWriter::Kind::kSlices, id,
                                         MaxLanesOfTrack(about, max_lanes_)),
                {}};
      if (has_readings) rows_.metric_labels[id] = slices.front().label;
    }
    const int64_t origin_ns = tables_.origin.start_ns();
    whole_.start_ns = std::min(whole_.start_ns, slices.front().start_ns - origin_ns);
    for (Slice slice : slices) {
      slice.start_ns -= origin_ns;
      whole_.end_ns = std::max(whole_.end_ns, slice.end_ns());
      track_->row.Add(has_readings ? track_->readings.Stored(slice) : slice);
    }
  }

  void CloseTrack() {
    if (!track_) return;
    auto& rows = rows_.metric_labels.contains(track_->id) ? rows_.metrics : rows_.tracks;
    rows[track_->id] = std::move(track_->row).Finish();
    track_.reset();
  }

  // The idle rows and the overview, from the lanes just written.
  Status WriteGpus() {
    ASSIGN_OR_RETURN(const MappedFile written, MappedFile::Open(path_));
    std::map<uint32_t, std::vector<Lane>> work;
    uint64_t work_count = 0;
    for (const auto& [id, row] : rows_.tracks) {
      const v1::Track& track = tables_.tracks[id].description;
      if (track.kind() != v1::TRACK_KIND_STREAM) continue;
      work_count += row.event_count;
      std::vector<Lane>& lanes = work[GpuOfTrack(tables_, track)];
      for (const LaneRecord& lane : row.lanes) lanes.emplace_back(written.data(), lane);
    }
    ActivityOverview overview(whole_);
    const auto label = static_cast<uint32_t>(tables_.labels.size());
    tables_.labels.emplace_back();
    uint64_t done = 0;
    for (const auto& [gpu, lanes] : work) {
      RowWriter idle(&out_, RowWriter::Kind::kSlices, TimelineIndex::kNoTrack, 1);
      int64_t free_ns = INT64_MAX;
      RETURN_IF_ERROR(ForEachBusyStretch(lanes, [&](std::span<const TimeWindow> stretches) {
        for (const TimeWindow& busy : stretches) {
          overview.AddBusyTime(busy);
          if (free_ns < busy.start_ns) {
            idle.Add({.start_ns = free_ns, .duration_ns = busy.start_ns - free_ns, .label = label});
          }
          free_ns = busy.end_ns;
        }
        return TellProgress(kTracksShare, kGpusShare, done += stretches.size(), work_count);
      }));
      WrittenRow row = std::move(idle).Finish();
      if (row.event_count > 0) rows_.idle[gpu] = std::move(row);
    }
    if (work.empty()) CountEvents(written, &overview);
    const std::vector<float> shares =
        work.empty() ? overview.EventShares() : overview.BusyShares(work.size());
    timeline_.mutable_activity()->Add(shares.begin(), shares.end());
    return {};
  }

  void CountEvents(const MappedFile& written, ActivityOverview* overview) const {
    for (const auto& [id, row] : rows_.tracks) {
      if (!HoldsEvents(tables_.tracks[id].description)) continue;
      for (const LaneRecord& record : row.lanes) {
        Lane(written.data(), record).ForEach(0, record.size, [&](uint32_t, const Slice& slice) {
          overview->AddEvent(slice.start_ns);
        });
      }
    }
  }

  Status WriteZoomLevels() {
    RETURN_IF_ERROR(out_.Flush());
    ASSIGN_OR_RETURN(const MappedFile written, MappedFile::Open(path_));
    uint64_t done = 0;
    for (auto* rows : {&rows_.tracks, &rows_.idle, &rows_.failures}) {
      for (auto& [key, row] : *rows) {
        for (LaneRecord& lane : row.lanes) {
          lane.zoom_levels = AddZoomLevels(Lane(written.data(), lane), &out_);
        }
        RETURN_IF_ERROR(
            TellProgress(kGpusShare, kZoomShare, done += row.event_count, event_count_));
      }
    }
    return {};
  }

  // Those that a list of the whole timeline holds.
  uint64_t CountShownEvents() const {
    uint64_t count = 0;
    for (const auto& [id, row] : rows_.tracks) {
      if (HoldsEvents(tables_.tracks[id].description)) count += row.event_count;
    }
    for (const auto& [gpu, row] : rows_.failures) count += row.event_count;
    return count;
  }

  void DescribeOrigin() {
    const v1::Origin& origin = tables_.origin;
    if (origin.has_trigger()) {
      v1::Trigger& trigger = *timeline_.mutable_trigger() = origin.trigger();
      trigger.set_start_ns(trigger.start_ns() - origin.start_ns());
      trigger.set_end_ns(std::max(trigger.start_ns(), trigger.end_ns() - origin.start_ns()));
    }
    int64_t error_ns = 0;
    bool unknown = false;
    for (const v1::Part& part : origin.parts()) {
      error_ns = std::max(error_ns, part.error_ns());
      unknown |= part.alignment() == v1::ALIGNMENT_WALL_CLOCK && !part.has_error_ns();
    }
    if (unknown) {
      timeline_.add_notes("Some ranks are aligned by their wall clocks, whose error is not known.");
    } else if (error_ns > 0) {
      timeline_.add_notes(
          Format("Times of different hosts may be off by up to {}.", FormatDuration(error_ns)));
    }
  }

  void WriteRows(IndexHeader* header) {
    std::vector<RowRecord> rows;
    std::vector<LaneRecord> lanes;
    uint64_t crowded_count = 0;
    uint64_t crowded_paging = 0;
    for (const WrittenRow* row : LayOutRows(tables_, rows_, &timeline_)) {
      const auto id = static_cast<int>(rows.size());
      if (id < timeline_.rows_size() && !timeline_.rows(id).has_gauge()) {
        const bool is_paging = timeline_.rows(id).kind() == v1::ROW_KIND_PAGING;
        (is_paging ? crowded_paging : crowded_count) += row->crowded_count;
      }
      rows.push_back(
          {static_cast<uint32_t>(lanes.size()), static_cast<uint32_t>(row->lanes.size())});
      lanes.insert(lanes.end(), row->lanes.begin(), row->lanes.end());
    }
    timeline_.set_progress(1);
    timeline_.set_start_ns(whole_.start_ns);
    timeline_.set_end_ns(whole_.end_ns);
    timeline_.set_event_count(CountShownEvents());
    DescribeOrigin();
    if (event_count_ == 0 && kernels::HasOnlyCounters(tables_)) {
      timeline_.add_notes(kernels::kOnlyCounters);
    }
    if (event_count_ == 0 && HasOnlyTotals(tables_)) timeline_.add_notes(kOnlyTotals);
    if (crowded_count > 0) {
      timeline_.add_notes(Format("A row has at most {} lanes, so {} drawn over others in the last.",
                                 max_lanes_, CountOf(crowded_count, "event is", "events are")));
    }
    if (crowded_paging > 0) {
      timeline_.add_notes(
          Format("Page faults and migrations overlap so much that {} drawn over others.",
                 CountOf(crowded_paging, "is", "are")));
    }
    header->rows = out_.AddRecords(rows);
    header->lanes = out_.AddRecords(lanes);
    header->timeline = out_.AddBytes(timeline_.SerializeAsString());
  }

  void WriteTables(IndexHeader* header) {
    v1::Metadata tables;
    *tables.mutable_origin() = std::move(tables_.origin);
    for (std::string& text : tables_.strings) tables.add_strings(std::move(text));
    for (v1::Label& label : tables_.labels) *tables.add_labels() = std::move(label);
    for (v1::Process& process : tables_.processes) *tables.add_processes() = std::move(process);
    for (v1::Gpu& gpu : tables_.gpus) *tables.add_gpus() = std::move(gpu);
    for (Track& track : tables_.tracks) *tables.add_tracks() = std::move(track.description);
    for (v1::Frame& frame : tables_.frames) *tables.add_frames() = std::move(frame);
    for (const auto& [key, pipeline] : tables_.pipelines) {
      v1::Pipeline* named = tables.add_pipelines();
      named->set_key(key);
      named->set_name(pipeline.name());
    }
    for (const Stack& stack : std::span(tables_.stacks).subspan(1)) {
      tables.add_stack_frames(stack.frame);
      tables.add_stack_callers(stack.caller);
    }
    header->tables = out_.AddBytes(tables.SerializeAsString());
    header->idle_causes = out_.AddRecords(std::vector<uint8_t>(tables.labels_size()));
  }

  std::string path_;
  const IndexOptions& options_;
  IndexWriter out_;

  Trace tables_;
  uint64_t event_count_ = 0;
  uint32_t max_lanes_ = 0;
  TimeWindow whole_ = {INT64_MAX, INT64_MIN};
  std::optional<OpenTrack> track_;
  WrittenRows rows_;
  v1::Timeline timeline_;
};

}  // namespace

Status BuildIndex(const File& report, const std::string& path, const IndexOptions& options) {
  ASSIGN_OR_RETURN(File file, File::Open(path, O_WRONLY | O_CREAT | O_EXCL));
  return IndexBuilder(std::move(file), options).Build(report);
}

}  // namespace warpline::server
