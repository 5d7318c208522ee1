// nvtx_kern_sum: the kernels that each range launched. A kernel counts in every range around it.

#include <algorithm>

#include "server/analysis/stats/names.h"
#include "server/analysis/stats/range_launches.h"
#include "server/analysis/stats/rank_cells.h"
#include "server/analysis/stats/tables.h"

namespace warpline::server::stats {
namespace {

struct RangeKernelRow {
  // Null for kernels outside every range.
  const v1::Label* range;
  const v1::Label* kernel;
  // Orders the rows: 0 outside ranges, else one more than the number of the range's name.
  uint32_t rank;
  Links::ThreadId thread;
  // The ranges that launched this kernel.
  int64_t range_count;
  Spread spread;
};

// Gathers the kernels of one thread's ranges of one name at a time.
class KernelTally {
 public:
  explicit KernelTally(const Trace& trace)
      : names_(trace, {v1::SLICE_KIND_KERNEL}), kernels_(names_.size()) {}

  void AddRange(std::span<const Launch> launches) {
    ++ranges_seen_;
    for (const Launch& launch : launches) {
      const uint32_t name = names_.Of(*launch.work);
      if (name == Names::kNone) continue;
      Kernel& kernel = kernels_[name];
      if (kernel.durations_ns.empty()) launched_.push_back(name);
      kernel.durations_ns.push_back(launch.work->duration_ns);
      kernel.range_count += static_cast<int64_t>(kernel.last_range != ranges_seen_);
      kernel.last_range = ranges_seen_;
    }
  }

  // Appends a copy of `row` for each kernel, largest total first, and starts afresh.
  void MoveRows(RangeKernelRow row, std::vector<RangeKernelRow>* rows) {
    std::sort(launched_.begin(), launched_.end());
    for (const uint32_t name : launched_) {
      row.kernel = names_.LabelOf(name);
      row.range_count = kernels_[name].range_count;
      row.spread = SpreadOf(std::move(kernels_[name].durations_ns));
      rows->push_back(row);
      kernels_[name] = {};
    }
    std::stable_sort(rows->end() - std::ssize(launched_), rows->end(),
                     [](const RangeKernelRow& a, const RangeKernelRow& b) {
                       return a.spread.total > b.spread.total;
                     });
    launched_.clear();
  }

 private:
  struct Kernel {
    std::vector<int64_t> durations_ns;
    int64_t range_count = 0;
    uint64_t last_range = 0;
  };

  Names names_;
  std::vector<Kernel> kernels_;
  std::vector<uint32_t> launched_;
  uint64_t ranges_seen_ = 0;
};

void AddLaunchesOutsideRanges(const RangeLaunches::Thread& thread, KernelTally* tally) {
  auto covered = thread.launches.begin();
  for (const RangeLaunches::Range& range : thread.ranges) {
    if (range.launches.begin() > covered) tally->AddRange({covered, range.launches.begin()});
    covered = std::max(covered, range.launches.end());
  }
  tally->AddRange({covered, thread.launches.end()});
}

std::vector<RangeKernelRow> RangeKernelRows(const Trace& trace, const RangeLaunches& launches) {
  const Names names(trace, {v1::SLICE_KIND_RANGE});
  KernelTally tally(trace);
  std::vector<RangeKernelRow> rows;
  for (const RangeLaunches::Thread& thread : launches.threads()) {
    AddLaunchesOutsideRanges(thread, &tally);
    tally.MoveRows({.thread = thread.id}, &rows);
    std::map<uint32_t, std::vector<std::span<const Launch>>> by_name;
    for (const RangeLaunches::Range& range : thread.ranges) {
      if (!range.launches.empty()) by_name[names.Of(*range.slice)].push_back(range.launches);
    }
    for (const auto& [name, ranges] : by_name) {
      for (const std::span<const Launch> range : ranges) tally.AddRange(range);
      tally.MoveRows({.range = names.LabelOf(name), .rank = name + 1, .thread = thread.id}, &rows);
    }
  }
  std::stable_sort(rows.begin(), rows.end(), [](const RangeKernelRow& a, const RangeKernelRow& b) {
    return a.rank < b.rank;
  });
  return rows;
}

}  // namespace

Result<Table> RangeKernelSummary(const EventSelection& selection) {
  const Trace& trace = selection.trace();
  ASSIGN_OR_RETURN(const RangeLaunches launches, RangeLaunches::Of(selection));
  Table table;
  table.AddColumn("NVTX Range", "range", v1::UNIT_TEXT);
  table.AddColumn("Style", "style", v1::UNIT_TEXT, 9);
  AddRankColumns(trace, &table);
  table.AddColumn("PID", "pid", v1::UNIT_ID, 5);
  table.AddColumn("TID", "tid", v1::UNIT_ID, 4);
  table.AddColumn("NVTX Inst", "range_count", v1::UNIT_COUNT, 3);
  table.AddColumn("Kern Inst", "count", v1::UNIT_COUNT, 1);
  table.AddColumn("Total Time (ns)", "total_ns", v1::UNIT_NANOSECONDS);
  table.AddSpreadColumns("", "", v1::UNIT_NANOSECONDS, 2, 6);
  table.AddColumn("Kernel Name", "name", v1::UNIT_SYMBOL);
  table.SetRows(RangeKernelRows(trace, launches), [&trace](const RangeKernelRow& row, Cells cells) {
    if (row.range == nullptr) {
      cells.Absent(2);
    } else {
      cells.Text(RowName(trace, *row.range)).Text(StyleOf(*row.range));
    }
    WriteRankCells(trace, row.thread.first, cells);
    cells.Integer(trace.processes[row.thread.first].pid()).Integer(row.thread.second);
    cells.IntegerUnlessZero(row.range == nullptr ? 0 : row.range_count);
    cells.Integer(row.spread.count).Integer(row.spread.total).SpreadCells(row.spread);
    cells.Text(trace.NameOf(*row.kernel));
  });
  launches.AddNote(&table);
  return table;
}

}  // namespace warpline::server::stats
