#include "server/analysis/diagnosis/fault_time.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace warpline::server {
namespace {

// A CPU fault has no recorded end, and its pages are mapped only after they have arrived. So it
// lasts until the next one, if that follows within this time and that of mapping the pages. An
// H200's host took 27 µs, and 0.7 µs for each 4 KiB.
constexpr int64_t kFaultAftermathNs = 100 * kMicrosecond;
constexpr int64_t kMappedBytesPerNs = 4;

bool IsServedForHost(const memory::PageEvent& event) {
  return event.kind == memory::PageEvent::Kind::kCpuFault ||
         event.kind == memory::PageEvent::Kind::kToHost;
}

struct HostFault {
  TimeWindow time;
  int64_t bytes;
};

Windows WithAftermath(std::vector<HostFault> faults) {
  std::sort(faults.begin(), faults.end(), [](const HostFault& a, const HostFault& b) {
    return a.time.start_ns < b.time.start_ns;
  });
  std::vector<TimeWindow> parts;
  int64_t reach_ns = -1;
  for (const auto& [time, bytes] : faults) {
    if (time.start_ns > reach_ns) parts.push_back(time);
    parts.back().end_ns = std::max(parts.back().end_ns, time.end_ns);
    reach_ns = std::max(reach_ns, time.end_ns + kFaultAftermathNs + bytes / kMappedBytesPerNs);
  }
  return Windows(std::move(parts));
}

}  // namespace

bool HoldsUp(const Trace& trace, const memory::PageEvent& event, Place place) {
  const Place own = PlaceOf(trace, trace.TrackOf(*event.slice));
  return event.kind != memory::PageEvent::Kind::kPrefetch &&
         (IsServedForHost(event) ? own.process == place.process : own == place);
}

FaultTime FaultTimeOf(const Trace& trace, const memory::PageTraffic& traffic, Place place,
                      const std::function<bool(const memory::PageEvent&)>& wanted) {
  std::vector<HostFault> host;
  std::vector<TimeWindow> gpu;
  for (const memory::PageEvent& event : traffic.events) {
    if (!HoldsUp(trace, event, place) || !wanted(event)) continue;
    if (IsServedForHost(event)) {
      host.push_back({event.time(), event.is_fault() ? 0 : event.amount});
    } else {
      gpu.push_back(event.time());
    }
  }
  return {WithAftermath(std::move(host)), Windows(std::move(gpu))};
}

Windows FaultsIn(const Scope& scope, const FaultTime& faults) {
  std::vector<TimeWindow> parts;
  const std::vector<TimeWindow>& judged = scope.gpu.parts();
  for (const Windows* side : {&faults.host, &faults.gpu}) {
    for (const TimeWindow& part : side->parts()) {
      auto window = std::partition_point(judged.begin(), judged.end(), [&](const TimeWindow& one) {
        return one.end_ns <= part.start_ns;
      });
      for (; window != judged.end() && window->start_ns < part.end_ns; ++window) {
        parts.push_back(Intersection(part, *window));
      }
    }
  }
  return Windows(std::move(parts));
}

Cure CureOfFaults(const Schedule& schedule, const Scope& scope, const FaultTime& faults) {
  Cure cure;
  if (faults.host.length_ns() == 0 && faults.gpu.length_ns() == 0) return cure;
  for (uint32_t index = 0; index < schedule.calls.size(); ++index) {
    const Call& call = schedule.calls[index];
    if (!scope.Covers(schedule.strands[call.strand])) continue;
    const TimeWindow gap = schedule.GapBefore(call);
    const int64_t gap_ns = std::min(faults.host.OverlapNs(Intersection(gap, scope.host.hull())),
                                    scope.host.OverlapNs(gap));
    if (gap_ns > 0) cure.calls.push_back({.call = index, .gap_cut_ns = gap_ns});
    if (!scope.host.Holds(call.start_ns)) continue;
    uint32_t at = call.first_work;
    for (const Work& work : schedule.WorkOf(index)) {
      const int64_t cut_ns = faults.gpu.OverlapNs({work.start_ns, work.end_ns});
      if (cut_ns > 0 && work.gpu == scope.place.gpu) {
        cure.work.push_back({.work = at, .cut_ns = cut_ns});
      }
      ++at;
    }
  }
  return cure;
}

}  // namespace warpline::server
