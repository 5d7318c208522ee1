#include "server/analysis/diagnosis/idle.h"

#include <algorithm>

namespace warpline::server {
namespace {

using IdleVisitor = std::function<void(const IdlePiece&)>;

v1::IdleCause CauseInCall(const Schedule& schedule, const Call& call) {
  if (IsAllocation(call.role)) return v1::IDLE_CAUSE_ALLOCATING;
  const bool blocks =
      IsSync(call.role) || call.role == CallRole::kOther || schedule.AwaitsOwnWork(call);
  return blocks ? v1::IDLE_CAUSE_BLOCKED : v1::IDLE_CAUSE_LAUNCHING;
}

// `wanted` is the windows' parts that overlap `gap`, which `next` ends.
void ExplainGap(const Schedule& schedule, const Scope& scope, const TimeWindow& gap,
                const Work* next, std::span<const TimeWindow> wanted, const IdleVisitor& visit) {
  int64_t until_ns = gap.end_ns;
  // Gives the time from `from_ns` to what has been explained so far.
  const auto explain = [&](int64_t from_ns, IdlePiece piece) {
    const TimeWindow time = Intersection(gap, {from_ns, until_ns});
    until_ns = std::min(until_ns, from_ns);
    for (; !wanted.empty(); wanted = wanted.first(wanted.size() - 1)) {
      piece.time = Intersection(time, wanted.back());
      if (piece.time.length_ns() > 0) visit(piece);
      if (wanted.back().start_ns < until_ns) break;
    }
  };
  if (next == nullptr || schedule.calls[next->call].slice == nullptr) {
    return explain(gap.start_ns, {.cause = v1::IDLE_CAUSE_UNKNOWN});
  }

  const int64_t launched_ns = schedule.calls[next->call].end_ns;
  const bool on_its_way = launched_ns > gap.start_ns && next->start_ns - launched_ns < kLongCallNs;
  explain(launched_ns, {.cause = on_its_way ? v1::IDLE_CAUSE_LAUNCHING : v1::IDLE_CAUSE_QUEUED});
  for (uint32_t index = next->call; until_ns > gap.start_ns && !wanted.empty();) {
    const Call& call = schedule.calls[index];
    explain(call.start_ns, {.cause = CauseInCall(schedule, call), .call = index});
    const bool is_first = call.previous == kNone;
    explain(is_first ? gap.start_ns : schedule.GapBefore(call).start_ns,
            {.cause = is_first || scope.gap_is_host_work[index] ? v1::IDLE_CAUSE_COMPUTING
                                                                : v1::IDLE_CAUSE_LAUNCHING,
             .call = index,
             .before_call = true});
    index = call.previous;
  }
}

}  // namespace

void ForEachIdlePiece(const Schedule& schedule, const Scope& scope, uint32_t gpu,
                      const Windows& windows, const IdleVisitor& visit) {
  std::span<const TimeWindow> rest = windows.parts();
  const auto explain = [&](const TimeWindow& gap, const Work* next) {
    while (!rest.empty() && rest.front().end_ns <= gap.start_ns) rest = rest.subspan(1);
    size_t count = 0;
    while (count < rest.size() && rest[count].start_ns < gap.end_ns) ++count;
    if (count > 0) ExplainGap(schedule, scope, gap, next, rest.first(count), visit);
  };
  const TimeWindow hull = windows.hull();
  int64_t busy_until_ns = hull.start_ns;
  for (const uint32_t index : schedule.work_by_gpu[gpu]) {
    const Work& work = schedule.work[index];
    if (work.start_ns > busy_until_ns) explain({busy_until_ns, work.start_ns}, &work);
    busy_until_ns = std::max(busy_until_ns, work.end_ns);
    if (busy_until_ns >= hull.end_ns) return;
  }
  explain({busy_until_ns, hull.end_ns}, nullptr);
}

}  // namespace warpline::server
