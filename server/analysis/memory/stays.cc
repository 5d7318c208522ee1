#include "server/analysis/memory/stays.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "common/deadline.h"
#include "common/report/process_exit.h"
#include "server/trace/memory_tracks.h"
#include "server/trace/whereabouts.h"

namespace warpline::server::memory {
namespace {

// A process keeps its memory while it shuts down, which leaves no events.
constexpr int64_t kShutDownNs = 1'000'000'000;

// The host saw these hold memory when another's allocation failed.
void AddHolders(const Trace& trace, std::vector<TimeWindow>* signs) {
  std::map<std::pair<std::string_view, int32_t>, uint32_t> by_pid;
  for (const v1::Process& one : trace.processes) {
    by_pid[{one.host(), one.host_pid() != 0 ? one.host_pid() : one.pid()}] = one.id();
  }
  std::map<uint32_t, const Slice*> last_of_label;
  for (const Track& track : trace.tracks) {
    if (!IsAllocationTrack(track.description.kind())) continue;
    for (const Slice& slice : track.slices) {
      if (!trace.LabelOf(slice).has_occupancy()) continue;
      const Slice*& last = last_of_label[slice.label];
      if (last == nullptr || last->start_ns < slice.start_ns) last = &slice;
    }
  }
  for (const auto& [label, slice] : last_of_label) {
    const std::string& host = trace.processes[trace.TrackOf(*slice).process()].host();
    for (const v1::GpuOccupancy::Holder& holder : trace.labels[label].occupancy().holders()) {
      const auto found = by_pid.find({host, holder.pid()});
      if (!holder.in_run() || found == by_pid.end()) continue;
      TimeWindow& life = (*signs)[found->second];
      life.end_ns = std::max(life.end_ns, slice->start_ns);
    }
  }
}

std::vector<TimeWindow> SignsOfLife(const Trace& trace) {
  std::vector<TimeWindow> signs(trace.processes.size(), {kMaxTimeNs, 0});
  for (const Track& track : trace.tracks) {
    if (IsMetricTrack(track.description) || track.slices.empty()) continue;
    CheckDeadline();
    TimeWindow& life = signs[track.description.process()];
    life.start_ns = std::min(life.start_ns, track.slices.front().start_ns);
    for (const Slice& slice : track.slices) {
      if (IsProcessExit(track.description.kind(), trace.KindOf(slice))) continue;
      life.end_ns = std::max(life.end_ns, slice.end_ns());
    }
  }
  AddHolders(trace, &signs);
  return signs;
}

}  // namespace

Stays::Stays(const Trace& trace, int64_t end_ns)
    : trace_(trace),
      end_ns_(end_ns),
      marks_(trace.processes.size()),
      last_events_ns_(trace.processes.size()) {
  for (const Track& track : trace.tracks) {
    const v1::Track& about = track.description;
    if (!IsAllocationTrack(about.kind())) continue;
    CheckDeadline();
    const Slice*& mark = marks_[about.process()];
    int64_t& last_ns = last_events_ns_[about.process()];
    for (const Slice& slice : track.slices) {
      if (!IsProcessExit(about.kind(), trace.KindOf(slice))) {
        last_ns = std::max(last_ns, slice.start_ns);
      } else if (mark == nullptr || mark->start_ns < slice.start_ns) {
        mark = &slice;
      }
    }
  }
}

bool Stays::IsExitKnown(uint32_t process) const {
  const Slice* mark = marks_[process];
  return mark == nullptr ? trace_.origin.traced_memory() : mark->value != kUnseenProcessExit;
}

std::optional<int64_t> Stays::RecordedExit(uint32_t process, int64_t last_ns) const {
  if (marks_[process] == nullptr) return std::nullopt;
  // The driver's events are timed by another clock.
  const int64_t exit_ns = std::max(marks_[process]->start_ns, last_events_ns_[process] + 1);
  // The exits that end the recording leave its last level as it is.
  if (exit_ns > std::max(last_ns, end_ns_ - kShutDownNs)) return std::nullopt;
  return exit_ns;
}

std::vector<Stay> Stays::Of(const std::vector<uint32_t>& processes, int64_t last_ns) {
  std::vector<Stay> stays(processes.size());
  for (size_t at = 0; at < stays.size(); ++at) {
    if (IsExitKnown(processes[at])) stays[at].exit_ns = RecordedExit(processes[at], last_ns);
  }
  if (stays.size() == 1) return stays;
  if (signs_.empty()) signs_ = SignsOfLife(trace_);
  std::vector<int64_t> starts;
  starts.reserve(processes.size());
  for (const uint32_t process : processes) starts.push_back(signs_[process].start_ns);
  std::sort(starts.begin(), starts.end());
  int64_t first_exit_ns = INT64_MAX;
  for (size_t at = 0; at < stays.size(); ++at) {
    Stay& stay = stays[at];
    if (!IsExitKnown(processes[at])) {
      const int64_t silent_ns = signs_[processes[at]].end_ns;
      const auto successor = std::upper_bound(starts.begin(), starts.end(), silent_ns);
      const int64_t exit_ns =
          std::min(silent_ns + kShutDownNs, successor == starts.end() ? INT64_MAX : *successor);
      stay.exit_is_guessed = exit_ns <= last_ns;
      if (stay.exit_is_guessed) stay.exit_ns = exit_ns;
    }
    first_exit_ns = std::min(first_exit_ns, stay.exit_ns.value_or(INT64_MAX));
  }
  for (size_t at = 0; at < stays.size(); ++at) {
    const int64_t start_ns = signs_[processes[at]].start_ns;
    if (start_ns >= first_exit_ns) stays[at].arrival_ns = start_ns;
  }
  return stays;
}

}  // namespace warpline::server::memory
