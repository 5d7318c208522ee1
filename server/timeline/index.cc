#include "server/timeline/index.h"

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
  for (v1::Track& track : *tables.mutable_tracks()) trace.tracks.push_back({std::move(track), {}});
  return trace;
}

}  // namespace

Result<std::shared_ptr<const TimelineIndex>> TimelineIndex::Open(const std::string& path,
                                                                 uint64_t report_bytes) {
  ASSIGN_OR_RETURN(MappedFile file, MappedFile::Open(path));
  std::shared_ptr<TimelineIndex> index(new TimelineIndex(std::move(file)));
  RETURN_IF_ERROR(index->Read(report_bytes).In(path));
  return std::shared_ptr<const TimelineIndex>(std::move(index));
}

Status TimelineIndex::Read(uint64_t report_bytes) {
  Status damaged(Code::kDataLoss, "the index is damaged");
  if (file_.size() < sizeof(IndexHeader)) return damaged;
  const auto& header = *reinterpret_cast<const IndexHeader*>(file_.data());
  if (header.magic != kIndexMagic) return damaged;
  if (header.version != kIndexVersion || header.report_bytes != report_bytes) {
    return {Code::kFailedPrecondition, "the index is out of date"};
  }
  if (header.file_bytes != file_.size()) return damaged;
  for (const IndexSection& section :
       {header.timeline, header.tables, header.idle_causes, header.rows, header.lanes}) {
    if (section.offset > file_.size() || section.bytes > file_.size() - section.offset) {
      return damaged;
    }
  }
  const auto parse = [&](const IndexSection& section, google::protobuf::Message* message) {
    return message->ParseFromArray(file_.data() + section.offset, static_cast<int>(section.bytes));
  };
  v1::Metadata tables;
  if (!parse(header.timeline, &timeline_) || !parse(header.tables, &tables)) return damaged;
  tables_ = TraceOfTables(std::move(tables));
  idle_causes_ = RecordsOf<uint8_t>(file_.data(), header.idle_causes);
  rows_ = RecordsOf<RowRecord>(file_.data(), header.rows);
  lanes_ = RecordsOf<LaneRecord>(file_.data(), header.lanes);
  const bool consistent = idle_causes_.size() == tables_.labels.size() && !IsShown(row_count());
  return consistent ? Status() : damaged;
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
