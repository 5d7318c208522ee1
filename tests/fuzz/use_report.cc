// Everything that the server does with a report.

#include "server/analysis/compare/diff.h"
#include "server/analysis/diagnosis/diagnose.h"
#include "server/analysis/frames/overview.h"
#include "server/analysis/kernels/analyze.h"
#include "server/analysis/kernels/baseline.h"
#include "server/analysis/memory/overview.h"
#include "server/analysis/stats/stats.h"
#include "server/analysis/summary.h"
#include "server/formats/export/exporter.h"
#include "server/timeline/build.h"
#include "server/timeline/events/queries.h"
#include "server/timeline/idle_causes.h"
#include "server/timeline/window.h"
#include "tests/fuzz/targets.h"
#include "tests/support/unit.h"

namespace warpline::fuzz {
namespace {

void AnalyseKernels(const server::Trace& trace) {
  v1::ListKernelsResponse list = Must(server::kernels::ListKernels(trace, {}, {.max_rows = 2}));
  server::kernels::AddBaseline(trace, &list);
  ExpectSendable(list);
  for (const v1::KernelRow& row : list.kernels()) {
    v1::GetKernelRequest request;
    request.set_kernel(row.id());
    ExpectSendable(Must(server::kernels::AnalyzeKernel(trace, request)));
  }
}

void Analyse(const server::Trace& trace) {
  AnalyseKernels(trace);
  ExpectSendable(server::Summarize(trace));
  ExpectSendable(Must(server::OverviewOfFrames(trace)));
  ExpectSendable(Must(server::memory::OverviewOfMemory(trace)));
  if (const auto diagnosis = server::DiagnoseTrace(trace); diagnosis.ok()) {
    ExpectSendable(*diagnosis);
  }
  if (auto measured = server::Measure(trace); measured.ok()) {
    const server::Runs runs = {std::make_shared<const server::Measurements>(*std::move(measured))};
    ExpectSendable(server::CompareRuns(runs, runs));
  }
  const server::stats::Table tables = Must(server::PrepareStats(trace, ""));
  for (size_t i = 0; i < tables.head().total_rows(); ++i) {
    v1::Row entry;
    tables.WriteRow(i, &entry);
    const server::stats::Table table = Must(server::PrepareStats(trace, entry.cells(0).text()));
    v1::Table page = table.head();
    for (size_t row = 0; row < std::min<size_t>(page.total_rows(), 4); ++row) {
      table.WriteRow(row, page.add_rows());
    }
    ExpectSendable(page);
  }
}

void Browse(const server::TimelineIndex& index) {
  const v1::Timeline& timeline = index.timeline();
  ExpectSendable(timeline);
  v1::GetTimelineWindowRequest window;
  window.set_start_ns(timeline.start_ns());
  window.set_end_ns(timeline.end_ns());
  window.set_bucket_ns(std::max<int64_t>(1, timeline.end_ns() / 16 - timeline.start_ns() / 16));
  for (int row = 0; row < std::min(timeline.rows_size(), 16); ++row) {
    window.add_rows(row);
    v1::EventId first;
    first.set_row(row);
    if (const auto event = server::DescribeEvent(index, first); event.ok()) ExpectSendable(*event);
  }
  if (const auto reply = server::ReadTimelineWindow(index, window); reply.ok()) {
    ExpectSendable(*reply);
  }
  v1::Selection all;
  all.set_start_ns(timeline.start_ns());
  all.set_end_ns(timeline.end_ns());
  if (const auto table = server::SummarizeSelection(index, all); table.ok()) ExpectSendable(*table);
}

void Export(const server::Trace& trace, v1::ExportFormat format, const std::string& path) {
  server::ExportTarget target = {.path = path};
  const Status status = server::ExporterFor(format)->write(trace, &target);
  if (status.code() != Code::kFailedPrecondition) Must(status);
}

}  // namespace

void UseReport(const server::Trace& trace, const std::string& path) {
  Analyse(trace);
  // One format for each input, which keeps the fuzzer quick.
  const uint64_t bytes = FileSize(path);
  Export(trace, static_cast<v1::ExportFormat>(1 + bytes % v1::ExportFormat_MAX), path + ".export");

  // Whatever loads must have a timeline.
  const std::string index_path = path + ".index";
  Must(server::BuildIndex(Must(File::Open(path, O_RDONLY)), index_path, {.run_slices = 64}));
  auto index = Must(server::TimelineIndex::Open(index_path, bytes));
  if (index->lacks_causes() &&
      server::WriteIdleCauses(*index, trace, server::IdleCausesPath(index_path)).ok()) {
    index = Must(server::TimelineIndex::Open(index_path, bytes));
  }
  Browse(*index);
}

}  // namespace warpline::fuzz
