// Each table of the list in stats.cc. A result points into the trace, but not into the selection.
#pragma once

#include "server/analysis/selection.h"
#include "server/analysis/stats/table.h"

namespace warpline::server::stats {

// ---- name_summaries.cc
Result<Table> KernelSummary(const EventSelection& selection);
Result<Table> MemoryTimeSummary(const EventSelection& selection);
Result<Table> MemorySizeSummary(const EventSelection& selection);
Result<Table> GpuSummary(const EventSelection& selection);
Result<Table> CallSummary(const EventSelection& selection);
Result<Table> RangeSummary(const EventSelection& selection);
Result<Table> OsCallSummary(const EventSelection& selection);

// ---- function_summary.cc
Result<Table> FunctionSummary(const EventSelection& selection);

// ---- thread_summaries.cc
Result<Table> ThreadStateSummary(const EventSelection& selection);
Result<Table> ThreadCountSummary(const EventSelection& selection);

// ---- collective_summaries.cc
Result<Table> CollectiveSummary(const EventSelection& selection);
Result<Table> RankSummary(const EventSelection& selection);

// ---- metric_summary.cc
Result<Table> MetricSummary(const EventSelection& selection);

// ---- paging_summaries.cc
Result<Table> PagingTotals(const EventSelection& selection);
Result<Table> PagingByAddress(const EventSelection& selection);

// ---- frame_tables.cc
Result<Table> FrameSummary(const EventSelection& selection);
Result<Table> FrameTrace(const EventSelection& selection);

// ---- gpu_cost_tables.cc
Result<Table> GpuPassSummary(const EventSelection& selection);
Result<Table> GpuPipelineSummary(const EventSelection& selection);
Result<Table> GpuLabelSummary(const EventSelection& selection);

// ---- pipeline_tables.cc
Result<Table> PipelineCreationSummary(const EventSelection& selection);
Result<Table> PipelineState(const EventSelection& selection);
Result<Table> ShaderStatistics(const EventSelection& selection);

// ---- launch_summary.cc
Result<Table> LaunchSummary(const EventSelection& selection);

// ---- range_projection_summary.cc
Result<Table> RangeProjectionSummary(const EventSelection& selection);

// ---- range_kernel_summary.cc
Result<Table> RangeKernelSummary(const EventSelection& selection);

// ---- operator_summary.cc
Result<Table> OperatorSummary(const EventSelection& selection);

// ---- event_traces.cc
Result<Table> GpuTrace(const EventSelection& selection);
Result<Table> CallTrace(const EventSelection& selection);

}  // namespace warpline::server::stats
