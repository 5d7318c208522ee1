// Kernels that end sooner than the host can launch the next. The cure makes each run a graph.

#include "common/text.h"
#include "common/units.h"
#include "server/analysis/diagnosis/rule.h"

namespace warpline::server {
namespace {

constexpr int64_t kLeastLaunches = 10;
// A launch that takes longer loads or compiles code, which a graph would not spare.
constexpr int64_t kSlowestLaunchNs = 10 * kLongCallNs;

bool FitsInGraph(const Schedule& schedule, const Call& call) {
  const bool launches = call.role == CallRole::kLaunch || call.role == CallRole::kAsyncCopy;
  return launches && !schedule.AwaitsOwnWork(call) &&
         (schedule.Waited(call) || call.duration_ns() < kSlowestLaunchNs);
}

// Short calls between launches, such as the events that order streams, go into the graph as well.
bool ContinuesRun(const Schedule& schedule, const Call& call) {
  return FitsInGraph(schedule, call) ||
         (call.role == CallRole::kOther && call.duration_ns() < kSlowestLaunchNs);
}

}  // namespace

std::optional<Suspect> FindLaunchBound(const Case& seen) {
  const Schedule& schedule = seen.schedule;
  Suspect found;
  Tally kernels;
  int64_t host_ns = 0;
  TimeWindow run;
  for (const uint32_t index : seen.scope.calls) {
    const Call& call = schedule.calls[index];
    // The first call of a run stays, and stands for the graph's launch.
    if (!ContinuesRun(schedule, call) || call.previous == kNone ||
        !ContinuesRun(schedule, schedule.calls[call.previous]) ||
        seen.scope.gap_is_host_work[index]) {
      continue;
    }
    const TimeWindow gap = schedule.GapBefore(call);
    const int64_t gap_ns = seen.scope.host.OverlapNs(gap);
    found.cure.calls.push_back(
        {.call = index, .gap_cut_ns = gap_ns, .call_cut_ns = call.duration_ns()});
    host_ns += gap_ns + (schedule.Waited(call) ? kUsualCallNs : call.duration_ns());
    uint32_t at = call.first_work;
    for (const Work& work : schedule.WorkOf(index)) {
      found.cure.work.push_back({.work = at++, .in_graph = true});
      kernels.Add(seen.trace.NameOf(*work.slice), work.duration_ns());
    }
    if (gap.start_ns > run.end_ns) {
      if (run.length_ns() > 0) found.times.Add(run);
      run.start_ns = schedule.calls[call.previous].start_ns;
    }
    run.end_ns = std::max(run.end_ns, call.end_ns);
  }
  found.times.Add(run);
  if (kernels.count() < kLeastLaunches) return std::nullopt;

  found.title = "Kernels are too short for the cost of launching them";
  found.evidence = Format(
      "The host launched work back to back {}. A launch took it {} on average, with the time "
      "between calls, and kept the GPU busy for {}. The GPU was idle for {}.",
      seen.Times(kernels.count()), FormatDuration(host_ns / kernels.count()),
      FormatDuration(kernels.total_ns() / kernels.count()),
      seen.TimeAndShare(seen.gpu_time.idle_ns()));
  found.advice =
      "Launch less often: replay the step as a CUDA Graph, fuse kernels, or give each more work. "
      "Tracing slows every launch, so an untraced run gains somewhat less.";
  found.cuda_advice =
      "Record the step once between cudaStreamBeginCapture and cudaStreamEndCapture, and run it "
      "with cudaGraphLaunch.";
  found.pytorch_advice =
      "Use torch.compile(mode=\"reduce-overhead\") or torch.cuda.graph, a larger batch, and fused "
      "or foreach optimisers.";
  found.figures = {{"launch_count", kernels.count()},
                   {"host_ns", host_ns},
                   {"work_ns", kernels.total_ns()},
                   {"idle_ns", seen.gpu_time.idle_ns()}};
  found.AddNames(kernels);
  return found;
}

}  // namespace warpline::server
