// nvtx_gpu_proj_sum: each range, from the first start to the last end of the work it launched.

#include <algorithm>

#include "server/analysis/stats/names.h"
#include "server/analysis/stats/range_launches.h"
#include "server/analysis/stats/tables.h"

namespace warpline::server::stats {
namespace {

// Sums over the ranges of a name that launched something.
struct ProjectionRow {
  const v1::Label* label = nullptr;
  Spread projected;
  int64_t range_ns = 0;
  int64_t operations = 0;
  int64_t levels = 0;
  int64_t children = 0;
};

int64_t ProjectedNs(std::span<const Launch> launches) {
  TimeWindow span = WindowOf(*launches.front().work);
  for (const Launch& launch : launches) {
    span.start_ns = std::min(span.start_ns, launch.work->start_ns);
    span.end_ns = std::max(span.end_ns, launch.work->end_ns());
  }
  return span.length_ns();
}

std::vector<ProjectionRow> ProjectionRows(const Trace& trace, const RangeLaunches& launches) {
  const Names names(trace, {v1::SLICE_KIND_RANGE});
  std::vector<ProjectionRow> rows(names.size());
  std::vector<std::vector<int64_t>> projected_ns(names.size());
  for (const RangeLaunches::Thread& thread : launches.threads()) {
    for (const RangeLaunches::Range& range : thread.ranges) {
      if (range.launches.empty()) continue;
      const uint32_t name = names.Of(*range.slice);
      projected_ns[name].push_back(ProjectedNs(range.launches));
      rows[name].range_ns += range.slice->duration_ns;
      rows[name].operations += std::ssize(range.launches);
      rows[name].levels += range.level;
      rows[name].children += range.children;
    }
  }
  for (uint32_t name = 0; name < names.size(); ++name) {
    rows[name].label = names.LabelOf(name);
    rows[name].projected = SpreadOf(std::move(projected_ns[name]));
  }
  std::erase_if(rows, [](const ProjectionRow& row) { return row.projected.count == 0; });
  std::stable_sort(rows.begin(), rows.end(), [](const ProjectionRow& a, const ProjectionRow& b) {
    return a.projected.total > b.projected.total;
  });
  return rows;
}

}  // namespace

Result<Table> RangeProjectionSummary(const EventSelection& selection) {
  const Trace& trace = selection.trace();
  ASSIGN_OR_RETURN(const RangeLaunches launches, RangeLaunches::Of(selection));
  Table table;
  table.AddColumn("Range", "name", v1::UNIT_TEXT);
  table.AddColumn("Style", "style", v1::UNIT_TEXT, 9);
  table.AddColumn("Total Proj Time (ns)", "total_ns", v1::UNIT_NANOSECONDS);
  table.AddColumn("Total Range Time (ns)", "range_total_ns", v1::UNIT_NANOSECONDS, 3);
  table.AddColumn("Range Instances", "count", v1::UNIT_COUNT, 1);
  table.AddSpreadColumns("Proj ", "", v1::UNIT_NANOSECONDS, 2, 5);
  table.AddColumn("Total GPU Ops", "gpu_ops", v1::UNIT_COUNT, 8);
  table.AddColumn("Avg GPU Ops", "avg_gpu_ops", v1::UNIT_COUNT, 4);
  table.AddColumn("Avg Range Lvl", "avg_level", v1::UNIT_COUNT, 10);
  table.AddColumn("Avg Num Child", "avg_children", v1::UNIT_COUNT, 10);
  table.SetRows(ProjectionRows(trace, launches), [&trace](const ProjectionRow& row, Cells cells) {
    const auto mean = [&](int64_t sum) {
      return static_cast<double>(sum) / static_cast<double>(row.projected.count);
    };
    cells.Text(RowName(trace, *row.label)).Text(StyleOf(*row.label));
    cells.Integer(row.projected.total).Integer(row.range_ns).Integer(row.projected.count);
    cells.SpreadCells(row.projected).Integer(row.operations).Tenths(mean(row.operations));
    if (row.label->annotation().start_end()) {
      cells.Absent(2);
    } else {
      cells.Tenths(mean(row.levels)).Tenths(mean(row.children));
    }
  });
  launches.AddNote(&table);
  return table;
}

}  // namespace warpline::server::stats
