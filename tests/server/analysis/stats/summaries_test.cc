#include "common/text.h"
#include "server/analysis/stats.h"
#include "tests/support/test_report.h"

namespace warpline::server {
namespace {

Texts StatsRows(const Trace& trace, std::string_view name) {
  const v1::Table table = Must(ComputeStats(trace, name));
  Texts rows;
  for (const v1::Row& row : table.rows()) {
    EXPECT_EQ(row.cells_size(), table.columns_size());
    Texts cells;
    for (const v1::Cell& cell : row.cells()) {
      const double number = cell.has_real() ? cell.real() : static_cast<double>(cell.integer());
      cells.push_back(cell.has_text() ? cell.text() : Format("{}", number));
    }
    rows.push_back(Join(cells, " "));
  }
  return rows;
}

TEST(ComputeStats, GivesTheSpreadOfEachNameToATenth) {
  TestReport report;
  const uint32_t stream = report.AddStream();
  for (const int64_t ns : {10, 1, 2}) report.Add(stream, report.Kernel("odd"), 0, ns);
  for (const int64_t ns : {40, 10, 25, 20}) report.Add(stream, report.Kernel("even"), 0, ns);
  report.Add(stream, report.Kernel("once"), 0, 13);
  report.Add(stream, report.Label(v1::SLICE_KIND_MEMSET, "set"), 0, 0);
  report.Kernel("never");
  const Trace trace = report.FinishAndLoad();
  // Percent, total, count, mean, median, least, most, deviation.
  EXPECT_EQ(StatsRows(trace, "cuda_gpu_kern_sum"),
            (Texts{"78.5 95 4 23.8 22.5 10 40 12.5 even", "10.7 13 3 4.3 2 1 10 4.9 odd",
                   "10.7 13 1 13 13 13 13 0 once"}));
  EXPECT_EQ(StatsRows(trace, "cuda_gpu_mem_time_sum"), Texts{"0 0 1 0 0 0 0 0 set"});
  EXPECT_EQ(StatsRows(trace, "cuda_api_sum"), Texts{});
  EXPECT_TRUE(Fails(ComputeStats(trace, "kernels"), Code::kInvalidArgument, "cuda_gpu_kern_sum"));
}

TEST(ComputeStats, KeepsRangesApartByDomainAndStyleButNotColour) {
  TestReport report;
  const uint32_t track = report.AddStream();
  const auto add = [&](const char* domain, bool start_end, uint32_t color, int64_t ns) {
    v1::Label label;
    label.set_kind(v1::SLICE_KIND_RANGE);
    label.set_name(report.writer().InternString("step"));
    label.mutable_annotation()->set_domain(report.writer().InternString(domain));
    label.mutable_annotation()->set_start_end(start_end);
    label.mutable_annotation()->set_color_argb(color);
    report.Add(track, report.writer().InternLabel(label), 0, ns);
  };
  add("", false, 1, 25);
  add("", false, 2, 25);
  add("NCCL", false, 1, 30);
  add("", true, 1, 20);
  EXPECT_EQ(StatsRows(report.FinishAndLoad(), "nvtx_sum"),
            (Texts{"50 50 2 25 25 25 25 0 PushPop step", "30 30 1 30 30 30 30 0 PushPop NCCL:step",
                   "20 20 1 20 20 20 20 0 StartEnd step"}));
}

}  // namespace
}  // namespace warpline::server
