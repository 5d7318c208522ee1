// A graphics API's events in loading, the summary, the general tables and comparisons.

#include <cmath>

#include "common/text.h"
#include "server/analysis/compare/check.h"
#include "server/analysis/compare/diff.h"
#include "server/analysis/selection.h"
#include "server/analysis/stats/stats.h"
#include "server/analysis/summary.h"
#include "tests/support/rendering_report.h"

namespace warpline::server {
namespace {

Trace RenderedTrace(const RenderingReport::Options& options = {}) {
  return RenderingReport(options).FinishAndLoad();
}

Runs RenderedRuns(const RenderingReport::Options& options) {
  return {std::make_shared<const Measurements>(Must(Measure(RenderedTrace(options))))};
}

// The cells under `keys`, with "-" for an absent one.
Texts RenderedRows(const Trace& trace, const char* name, const Texts& keys) {
  const stats::Table table = Must(PrepareStats(trace, name));
  Texts rows;
  for (size_t i = 0; i < table.head().total_rows(); ++i) {
    v1::Row row;
    table.WriteRow(i, &row);
    Texts cells;
    for (int column = 0; column < row.cells_size(); ++column) {
      if (std::ranges::count(keys, table.head().columns(column).key()) == 0) continue;
      const v1::Cell& cell = row.cells(column);
      cells.push_back(cell.has_text()      ? cell.text()
                      : cell.has_integer() ? std::to_string(cell.integer())
                                           : "-");
    }
    rows.push_back(Join(cells, " "));
  }
  return rows;
}

TEST(GraphicsModelTest, TheSummaryCountsPassesApartFromKernelsAndBothAsBusy) {
  const v1::Summary summary = Summarize(RenderedTrace({.frames = 1}));
  EXPECT_TRUE(summary.has_graphics());
  EXPECT_EQ(summary.render_pass_count(), 2);
  EXPECT_EQ(summary.render_pass_ns(), 3'000'000);
  EXPECT_EQ(summary.draw_count(), 4);
  EXPECT_EQ(summary.command_buffer_count(), 1);
  EXPECT_EQ(summary.pipeline_count(), 2);
  EXPECT_EQ(summary.kernel_ns(), 500'000);
  EXPECT_EQ(summary.gpus(0).kernel_count(), 1);
  EXPECT_EQ(summary.headline().kernel_ns(), 3'500'000);
  EXPECT_EQ(summary.headline().copy_ns(), 200'000);

  TestReport plain;
  plain.Add(plain.AddStream(), plain.Kernel("k"), 0, 10);
  EXPECT_FALSE(Summarize(plain.FinishAndLoad()).has_graphics());
}

TEST(GraphicsModelTest, PipelinesThatNoReplyCouldHoldAreCountedAsLost) {
  TestReport report;
  v1::Pipeline pipeline;
  report.writer().Put(pipeline);
  pipeline.set_key(1);
  pipeline.add_executables()->add_statistics()->set_value(NAN);
  pipeline.mutable_executables(0)->add_statistics()->set_value(3);
  report.writer().Put(pipeline);
  pipeline.set_key(2);
  pipeline.set_name(std::string(2 << 20, 'x'));
  report.writer().Put(pipeline);
  const Trace trace = report.FinishAndLoad();
  ASSERT_EQ(trace.pipelines.size(), 1);
  ASSERT_EQ(trace.pipelines.at(1).executables(0).statistics_size(), 1);
  EXPECT_EQ(trace.pipelines.at(1).executables(0).statistics(0).value(), 3);
  EXPECT_EQ(Summarize(trace).lost_events(), 3);
}

TEST(GraphicsModelTest, TheGeneralTablesListPassesAndInventNoSizes) {
  const Trace trace = RenderedTrace({.frames = 1});
  EXPECT_EQ(RenderedRows(trace, "cuda_gpu_sum", {"category", "name"}),
            (Texts{"RENDER_PASS lighting", "RENDER_PASS shadows", "DISPATCH blur",
                   "MEMORY_OPER [Vulkan clear image]", "MEMORY_OPER [Vulkan copy buffer]"}));
  EXPECT_EQ(RenderedRows(trace, "cuda_gpu_trace", {"bytes", "name"}),
            (Texts{"- shadows", "- lighting", "- blur", "256 [Vulkan copy buffer]",
                   "- [Vulkan clear image]"}));
  EXPECT_EQ(RenderedRows(trace, "cuda_gpu_mem_size_sum", {"total_bytes"}), Texts{"256"});
  EXPECT_EQ(RenderedRows(trace, "cuda_api_trace", {"result"}), (Texts{"0", "0", "-1000001004"}));
}

TEST(GraphicsModelTest, ARangeKeepsWhatDescribesTheWorkThatItSubmitted) {
  const Trace trace = RenderedTrace({.frames = 3});
  v1::EventFilter filter;
  filter.set_range("draw");
  const EventSelection selection = Must(EventSelection::Of(trace, filter));
  const auto count = [&](v1::TrackKind kind) {
    int kept = 0;
    selection.ForEach(kind, [&](const Slice&) { ++kept; });
    return kept;
  };
  EXPECT_EQ(count(v1::TRACK_KIND_STREAM), 5);
  EXPECT_EQ(count(v1::TRACK_KIND_DRAWS), 2);
  EXPECT_EQ(count(v1::TRACK_KIND_GPU_LABELS), 1);
  EXPECT_EQ(count(v1::TRACK_KIND_COMMAND_BUFFERS), 1);
  EXPECT_EQ(count(v1::TRACK_KIND_COMPILATION), 0);
}

TEST(GraphicsModelTest, APassThatGotSlowerIsNamedPerFrameAndFailsACheck) {
  const Runs base = RenderedRuns({.frames = 20});
  const Runs next = RenderedRuns({.frames = 31, .lighting_ns = 3'000'000, .pid = 71});
  const v1::Comparison comparison = CompareRuns(base, next);
  EXPECT_TRUE(comparison.notes().empty());
  EXPECT_EQ(comparison.new_runs(0).steps(), 30);
  const v1::Difference& first = comparison.differences(0);
  EXPECT_EQ(first.subject(), v1::SUBJECT_RENDER_PASS);
  EXPECT_EQ(first.name(), "lighting");
  EXPECT_EQ(first.change_ns(), 1'000'000);
  EXPECT_EQ(first.new_count(), 1);
  EXPECT_EQ(comparison.differences(1).trend(), v1::TREND_WITHIN_NOISE);

  v1::CheckReportsRequest request;
  request.add_base_reports("base");
  Texts failed;
  const v1::CheckReportsResponse checked = Must(CheckRuns(base, next, request));
  for (const v1::Gate& gate : checked.gates()) {
    if (gate.verdict() == v1::VERDICT_REGRESSED) failed.push_back(gate.limit().name());
  }
  EXPECT_EQ(failed, Texts{"lighting"});
}

TEST(GraphicsModelTest, DispatchesThatAreNextToNothingOfAFrameFailNoCheck) {
  v1::CheckReportsRequest request;
  request.add_base_reports("base");
  const Runs base = RenderedRuns({.frames = 20, .blur_ns = 10'000});
  const Runs next = RenderedRuns({.frames = 20, .blur_ns = 20'000, .pid = 71});
  EXPECT_NE(Must(CheckRuns(base, next, request)).verdict(), v1::VERDICT_REGRESSED);
}

TEST(GraphicsModelTest, ABudgetLimitsAPass) {
  v1::CheckReportsRequest request;
  v1::Limit* limit = request.add_limits();
  limit->set_subject(v1::SUBJECT_RENDER_PASS);
  limit->set_name("shadows");
  limit->set_max_ns(1'200'000);
  const Runs runs = RenderedRuns({});
  EXPECT_EQ(Must(CheckRuns({}, runs, request)).verdict(), v1::VERDICT_PASSED);
  limit->set_max_ns(500'000);
  EXPECT_EQ(Must(CheckRuns({}, runs, request)).verdict(), v1::VERDICT_REGRESSED);
}

TEST(GraphicsModelTest, APassThatIsNamedAfterItsShadersMayChangeItsName) {
  const Runs renamed = RenderedRuns({.lighting_name = "640x480 with other", .pid = 71});
  EXPECT_EQ(MismatchBetween(*RenderedRuns({}).front(), *renamed.front()), "");
}

}  // namespace
}  // namespace warpline::server
