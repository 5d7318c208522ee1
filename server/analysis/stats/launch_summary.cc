// cuda_kern_exec_sum: how long each kernel's launches spend in the call, in the queue and running.

#include <algorithm>

#include "common/text.h"
#include "common/units.h"
#include "server/analysis/stats/names.h"
#include "server/analysis/stats/rank_cells.h"
#include "server/analysis/stats/tables.h"

namespace warpline::server::stats {
namespace {

// The launches of one kernel on one GPU, by one function on one thread.
struct LaunchRow {
  Links::ThreadId thread;
  // Null if the report does not say.
  const v1::Gpu* gpu;
  const v1::Label* call;
  const v1::Label* kernel;
  Spread total;
  Spread api;
  Spread queue;
  Spread run;
};

struct LaunchTimes {
  uint32_t call_name;
  const v1::Gpu* gpu;
  std::vector<int64_t> total_ns;
  std::vector<int64_t> api_ns;
  std::vector<int64_t> queue_ns;
  std::vector<int64_t> run_ns;

  void Add(const Slice& call, const Slice& kernel) {
    // Clocks that disagree may put a kernel before its call.
    total_ns.push_back(std::max(call.end_ns(), kernel.end_ns()) - call.start_ns);
    api_ns.push_back(call.duration_ns);
    if (kernel.start_ns > call.end_ns()) queue_ns.push_back(kernel.start_ns - call.end_ns());
    run_ns.push_back(kernel.duration_ns);
  }
};

std::vector<LaunchRow> LaunchRows(const EventSelection& selection) {
  const Trace& trace = selection.trace();
  const Names kernels(trace, {v1::SLICE_KIND_KERNEL});
  const Names calls(trace, {v1::SLICE_KIND_API});
  std::vector<LaunchRow> rows;
  // By kernel. Few functions and GPUs go with one, so they are searched in turn.
  std::vector<std::vector<LaunchTimes>> times(kernels.size());
  for (const auto& [id, thread] : trace.links.threads()) {
    std::vector<uint32_t> launched;
    for (const auto& [work, call] : thread.launches()) {
      const uint32_t kernel = kernels.Of(*work);
      const uint32_t call_name = calls.Of(*call);
      if (kernel == Names::kNone || call_name == Names::kNone || !selection.Has(*work)) continue;
      const v1::Track& stream = trace.TrackOf(*work);
      const v1::Gpu* gpu = stream.has_gpu() ? &trace.gpus[stream.gpu()] : nullptr;
      std::vector<LaunchTimes>& ways = times[kernel];
      if (ways.empty()) launched.push_back(kernel);
      auto way = std::find_if(ways.begin(), ways.end(), [&](const LaunchTimes& known) {
        return known.call_name == call_name && known.gpu == gpu;
      });
      if (way == ways.end()) way = ways.insert(way, {call_name, gpu});
      way->Add(*call, *work);
    }
    for (const uint32_t kernel : launched) {
      for (LaunchTimes& way : times[kernel]) {
        rows.push_back({id, way.gpu, calls.LabelOf(way.call_name), kernels.LabelOf(kernel),
                        SpreadOf(std::move(way.total_ns)), SpreadOf(std::move(way.api_ns)),
                        SpreadOf(std::move(way.queue_ns)), SpreadOf(std::move(way.run_ns))});
      }
      times[kernel].clear();
    }
  }
  std::stable_sort(rows.begin(), rows.end(), [](const LaunchRow& a, const LaunchRow& b) {
    return a.total.mean > b.total.mean;
  });
  return rows;
}

}  // namespace

Result<Table> LaunchSummary(const EventSelection& selection) {
  const Trace& trace = selection.trace();
  Table table;
  AddRankColumns(trace, &table);
  table.AddColumn("PID", "pid", v1::UNIT_ID, 6);
  table.AddColumn("TID", "tid", v1::UNIT_ID, 5);
  table.AddColumn("DevId", "gpu", v1::UNIT_ID, 7);
  table.AddColumn("Count", "count", v1::UNIT_COUNT, 3);
  table.AddColumn("QCount", "queue_count", v1::UNIT_COUNT, 9);
  table.AddSpreadColumns("T", "total_", v1::UNIT_NANOSECONDS, 0, 10);
  table.AddSpreadColumns("A", "api_", v1::UNIT_NANOSECONDS, 4, 10);
  table.AddSpreadColumns("Q", "queue_", v1::UNIT_NANOSECONDS, 2, 10);
  table.AddSpreadColumns("K", "kernel_", v1::UNIT_NANOSECONDS, 1, 10);
  table.AddColumn("API Name", "api_name", v1::UNIT_TEXT, 8);
  table.AddColumn("Kernel Name", "name", v1::UNIT_SYMBOL);
  table.SetRows(LaunchRows(selection), [&trace](const LaunchRow& row, Cells cells) {
    WriteRankCells(trace, row.thread.first, cells);
    cells.Integer(trace.processes[row.thread.first].pid()).Integer(row.thread.second);
    if (row.gpu == nullptr) {
      cells.Absent();
    } else {
      cells.Integer(NumberOfGpu(*row.gpu));
    }
    cells.Integer(row.total.count).Integer(row.queue.count);
    cells.SpreadCells(row.total).SpreadCells(row.api).SpreadCells(row.queue).SpreadCells(row.run);
    cells.Text(trace.NameOf(*row.call)).Text(trace.NameOf(*row.kernel));
  });

  uint64_t unlinked = 0;
  for (const Launch& launch : trace.links.unlinked()) {
    if (trace.KindOf(*launch.work) == v1::SLICE_KIND_KERNEL && selection.Has(*launch.work)) {
      ++unlinked;
    }
  }
  if (unlinked > 0) {
    table.AddNote(Format("No row counts {} whose launch call the report lacks.",
                         CountOf(unlinked, "kernel", "kernels")));
  }
  return table;
}

}  // namespace warpline::server::stats
