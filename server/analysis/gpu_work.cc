#include "server/analysis/gpu_work.h"

#include <algorithm>

#include "server/trace/sort.h"

namespace warpline::server {

std::vector<GpuWork> CollectGpuWork(const Trace& trace) {
  std::vector<GpuWork> work;
  work.reserve(trace.links.work_count());
  for (const Track& track : trace.tracks) {
    const uint32_t gpu =
        track.description.has_gpu() ? track.description.gpu() : GpuWork::kUnknownGpu;
    for (const Slice& slice : track.slices) {
      const v1::SliceKind kind = trace.KindOf(slice);
      if (!IsGpuWork(kind)) continue;
      work.push_back({slice.start_ns, slice.end_ns(), gpu, kind});
    }
  }
  SortRuns(&work, [](const GpuWork& a, const GpuWork& b) { return a.start_ns < b.start_ns; });
  return work;
}

TimeWindow SpanOf(std::span<const GpuWork> work) {
  if (work.empty()) return {};
  TimeWindow span = {work.front().start_ns, work.front().end_ns};
  for (const GpuWork& item : work) span.end_ns = std::max(span.end_ns, item.end_ns);
  return span;
}

BusyTime BusyTimeIn(std::span<const GpuWork> work, const TimeWindow& window) {
  BusyTime busy;
  int64_t kernels_until_ns = window.start_ns;
  int64_t any_until_ns = window.start_ns;
  for (const GpuWork& item : work) {
    const int64_t end_ns = std::min(item.end_ns, window.end_ns);
    const auto cover = [&](int64_t* until_ns, int64_t* total_ns) {
      *total_ns += std::max<int64_t>(0, end_ns - std::max(item.start_ns, *until_ns));
      *until_ns = std::max(*until_ns, end_ns);
    };
    cover(&any_until_ns, &busy.any_ns);
    if (RunsShaders(item.kind)) cover(&kernels_until_ns, &busy.kernel_ns);
  }
  return busy;
}

}  // namespace warpline::server
