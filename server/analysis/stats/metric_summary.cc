// gpu_metric_sum: each GPU's metrics over the chosen time.

#include <algorithm>

#include "server/analysis/gpu_metrics.h"
#include "server/analysis/stats/tables.h"
#include "server/trace/whereabouts.h"

namespace warpline::server::stats {

Result<Table> MetricSummary(const EventSelection& selection) {
  const Trace& trace = selection.trace();
  ASSIGN_OR_RETURN(const std::vector<bool> wanted, WantedTracks(trace, selection.filter()));
  ASSIGN_OR_RETURN(const Windows windows, WantedGpuTime(trace, selection.filter()));
  std::vector<MetricSum> rows;
  for (const Track& track : trace.tracks) {
    if (!IsMetricTrack(track.description) || !wanted[track.description.id()]) continue;
    if (const std::optional<MetricSum> sum = SumMetric(trace, track, windows)) rows.push_back(*sum);
  }
  const auto gpu_of = [&trace](const MetricSum& row) -> const v1::Gpu& {
    return trace.gpus[row.track->description.gpu()];
  };
  const auto order = [&](const MetricSum& row) {
    const v1::Gpu& gpu = gpu_of(row);
    return std::tuple(std::string_view(gpu.host()), NumberOfGpu(gpu), gpu.id(),
                      OrderOfGauge(row.label->gauge()));
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const MetricSum& a, const MetricSum& b) { return order(a) < order(b); });

  Table table;
  table.AddColumn("GPU", "gpu", v1::UNIT_TEXT);
  table.AddColumn("Metric", "name", v1::UNIT_TEXT);
  table.AddColumn("Avg", "avg", v1::UNIT_COUNT);
  table.AddColumn("Min", "min", v1::UNIT_COUNT, 1);
  table.AddColumn("Max", "max", v1::UNIT_COUNT, 1);
  table.AddColumn("Unit", "unit", v1::UNIT_TEXT);
  table.AddColumn("Readings", "count", v1::UNIT_COUNT, 3);
  table.AddColumn("Time Read (ns)", "covered_ns", v1::UNIT_NANOSECONDS, 2);
  table.AddColumn("Key", "key", v1::UNIT_TEXT, 4);
  table.SetRows(std::move(rows), [&trace, gpu_of](const MetricSum& row, Cells cells) {
    cells.Text(ShortNameOfGpu(gpu_of(row))).Text(trace.NameOf(*row.label));
    cells.Tenths(row.mean).Tenths(row.min).Tenths(row.max).Text(row.label->gauge().unit());
    cells.Integer(static_cast<int64_t>(row.count)).Integer(row.covered_ns);
    cells.Text(row.label->gauge().key());
  });
  return table;
}

}  // namespace warpline::server::stats
