#include "server/analysis/compare/range_clock.h"

#include <algorithm>

#include "server/trace/sort.h"

namespace warpline::server {

RangeClock::RangeClock(const Trace& trace) : trace_(&trace) {
  for (const auto& [id, thread] : trace.links.threads()) {
    std::vector<SoFar>& launches = by_process_[id.first];
    for (const Launch& launch : thread.launches()) {
      launches.push_back({launch.call->start_ns, launch.work->end_ns(),
                          static_cast<double>(launch.work->duration_ns)});
    }
  }
  for (auto& [process, launches] : by_process_) {
    SortRuns(&launches, [](const SoFar& a, const SoFar& b) { return a.call_ns < b.call_ns; });
    for (size_t i = 1; i < launches.size(); ++i) {
      launches[i].last_end_ns = std::max(launches[i].last_end_ns, launches[i - 1].last_end_ns);
      launches[i].work_ns += launches[i - 1].work_ns;
    }
  }
}

RangeClock::SoFar RangeClock::Before(uint32_t process, int64_t time_ns) const {
  const std::vector<SoFar>& launches = by_process_.at(process);
  const auto next = std::partition_point(launches.begin(), launches.end(),
                                         [&](const SoFar& one) { return one.call_ns < time_ns; });
  return next == launches.begin() ? SoFar{} : next[-1];
}

RangeClock::Reading RangeClock::Read(const RangeSet& set, const Slice& range) const {
  const uint32_t process = trace_->TrackOf(range).process();
  const std::optional<TimeWindow> work = set.GpuSpanOf(range);
  if (!work) return {range.duration_ns, range.duration_ns};

  const SoFar earlier = Before(process, range.start_ns);
  const int64_t start_ns = std::max(range.start_ns, std::min(earlier.last_end_ns, work->start_ns));
  const int64_t time_ns = std::max<int64_t>(std::max(range.end_ns(), work->end_ns) - start_ns, 0);
  const double work_ns = Before(process, range.end_ns()).work_ns - earlier.work_ns;
  return {time_ns, static_cast<int64_t>(std::max(static_cast<double>(time_ns) - work_ns, 0.0))};
}

}  // namespace warpline::server
