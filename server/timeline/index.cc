#include "server/timeline/index.h"

#include <algorithm>

#include "common/text.h"

namespace warpline::server {
namespace {

constexpr size_t kMaxLabelNameBytes = 512;

Trace TraceOfTables(v1::Metadata tables) {
  const auto take = [](auto* from, auto* to) {
    to->assign(std::make_move_iterator(from->begin()), std::make_move_iterator(from->end()));
  };
  Trace trace;
  trace.origin = tables.origin();
  take(tables.mutable_strings(), &trace.strings);
  take(tables.mutable_labels(), &trace.labels);
  take(tables.mutable_processes(), &trace.processes);
  take(tables.mutable_gpus(), &trace.gpus);
  take(tables.mutable_frames(), &trace.frames);
  for (int i = 0; i < std::min(tables.stack_frames_size(), tables.stack_callers_size()); ++i) {
    trace.stacks.push_back({tables.stack_frames(i), tables.stack_callers(i)});
  }
  for (v1::Track& track : *tables.mutable_tracks()) trace.tracks.push_back({std::move(track), {}});
  for (const v1::Pipeline& named : tables.pipelines()) trace.pipelines[named.key()] = named;
  return trace;
}

Status IndexDamaged() { return {Code::kDataLoss, "the index is damaged"}; }

Result<IndexHeader> CheckedHeaderOf(const MappedFile& file, uint64_t report_bytes) {
  if (file.size() < sizeof(IndexHeader)) return IndexDamaged();
  const auto& header = *reinterpret_cast<const IndexHeader*>(file.data());
  if (header.magic != kIndexMagic) return IndexDamaged();
  if (header.version != kIndexVersion || header.report_bytes != report_bytes) {
    return Status(Code::kFailedPrecondition, "the index is out of date");
  }
  if (header.file_bytes != file.size()) return IndexDamaged();
  for (const IndexSection& section :
       {header.timeline, header.tables, header.idle_causes, header.rows, header.lanes}) {
    if (section.offset > file.size() || section.bytes > file.size() - section.offset) {
      return IndexDamaged();
    }
  }
  return header;
}

bool ParseSection(const MappedFile& file, const IndexSection& section,
                  google::protobuf::Message* message) {
  return message->ParseFromArray(file.data() + section.offset, static_cast<int>(section.bytes));
}

bool IsIdleRow(const v1::TimelineRow& row) { return row.kind() == v1::ROW_KIND_IDLE; }

}  // namespace

Result<std::shared_ptr<const TimelineIndex>> TimelineIndex::Open(const std::string& path,
                                                                 uint64_t report_bytes) {
  ASSIGN_OR_RETURN(MappedFile file, MappedFile::Open(path));
  std::shared_ptr<TimelineIndex> index(new TimelineIndex(std::move(file), report_bytes));
  RETURN_IF_ERROR(index->Read().In(path));
  index->lacks_causes_ = std::ranges::any_of(index->timeline_.rows(), IsIdleRow) &&
                         !index->ReadIdleCauses(IdleCausesPath(path)).ok();
  return std::shared_ptr<const TimelineIndex>(std::move(index));
}

Status TimelineIndex::Read() {
  ASSIGN_OR_RETURN(const IndexHeader header, CheckedHeaderOf(file_, report_bytes_));
  v1::Metadata tables;
  if (!ParseSection(file_, header.timeline, &timeline_) ||
      !ParseSection(file_, header.tables, &tables)) {
    return IndexDamaged();
  }
  tables_ = TraceOfTables(std::move(tables));
  const auto causes = RecordsOf<uint8_t>(file_.data(), header.idle_causes);
  idle_causes_.assign(causes.begin(), causes.end());
  rows_ = RecordsOf<RowRecord>(file_.data(), header.rows);
  lanes_ = RecordsOf<LaneRecord>(file_.data(), header.lanes);
  const bool consistent = idle_causes_.size() == tables_.labels.size() && !IsShown(row_count());
  return consistent ? Status() : IndexDamaged();
}

// A failure changes nothing.
Status TimelineIndex::ReadIdleCauses(const std::string& path) {
  ASSIGN_OR_RETURN(MappedFile file, MappedFile::Open(path));
  ASSIGN_OR_RETURN(const IndexHeader header, CheckedHeaderOf(file, report_bytes_));
  const auto causes = RecordsOf<uint8_t>(file.data(), header.idle_causes);
  const auto rows = RecordsOf<uint32_t>(file.data(), header.rows);
  const auto lanes = RecordsOf<LaneRecord>(file.data(), header.lanes);
  const auto is_idle = [&](uint32_t row) {
    return IsShown(row) && IsIdleRow(timeline_.rows(static_cast<int>(row)));
  };
  v1::Metadata added;
  if (!ParseSection(file, header.tables, &added) ||
      causes.size() != static_cast<size_t>(added.labels_size()) || rows.size() != lanes.size() ||
      !std::ranges::all_of(rows, is_idle)) {
    return IndexDamaged();
  }
  tables_.strings.insert(tables_.strings.end(), added.strings().begin(), added.strings().end());
  tables_.labels.insert(tables_.labels.end(), added.labels().begin(), added.labels().end());
  idle_causes_.insert(idle_causes_.end(), causes.begin(), causes.end());
  for (size_t i = 0; i < rows.size(); ++i) {
    diagnosed_.try_emplace(rows[i], file.data(), lanes[i]);
    timeline_.mutable_rows(static_cast<int>(rows[i]))->set_event_count(lanes[i].size);
  }
  causes_file_.emplace(std::move(file));
  return {};
}

uint64_t TimelineIndex::CountSlices() const {
  uint64_t count = 0;
  for (const LaneRecord& lane : lanes_) count += lane.track == kNoTrack ? 0 : lane.size;
  return count;
}

v1::TimelineLabel TimelineIndex::DescribeLabel(uint32_t label) const {
  const v1::Label& stored = tables_.labels[label];
  // A name may be megabytes long, so it is cut before it is copied.
  std::string name = tables_.strings[stored.annotation().domain()].substr(0, kMaxLabelNameBytes);
  if (!name.empty()) name += ':';
  name.append(tables_.NameOf(stored), 0, kMaxLabelNameBytes + 1);
  if (name.size() > kMaxLabelNameBytes) {
    size_t size = kMaxLabelNameBytes;
    while (size > 0 && (name[size] & 0xc0) == 0x80) --size;
    name.resize(size);
  }
  v1::TimelineLabel described;
  described.set_name(std::move(name));
  described.set_kind(stored.kind());
  described.set_idle_cause(idle_causes_[label]);
  described.set_color_argb(stored.annotation().color_argb());
  return described;
}

void TimelineIndex::ForEachLinked(
    uint64_t link, const std::function<bool(const SlicePlace&, const Slice&)>& visit) const {
  if (link == 0) return;
  for (uint32_t row = 0; row < row_count(); ++row) {
    if (IsCounter(row)) continue;
    for (uint32_t at = 0; at < LaneCount(row); ++at) {
      const Lane lane = LaneAt(row, at);
      lane.ForEachLinked(link, [&](uint32_t index) {
        return visit({row, at, index}, lane[index]);
      });
    }
  }
}

}  // namespace warpline::server
