#include "server/analysis/memory/stays.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "common/deadline.h"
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
    const v1::TrackKind kind = track.description.kind();
    if (kind != v1::TRACK_KIND_MEMORY && kind != v1::TRACK_KIND_TENSORS) continue;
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

}  // namespace

std::vector<TimeWindow> SignsOfLife(const Trace& trace) {
  std::vector<TimeWindow> signs(trace.processes.size(), {kMaxTimeNs, 0});
  for (const Track& track : trace.tracks) {
    if (IsMetricTrack(track.description) || track.slices.empty()) continue;
    CheckDeadline();
    TimeWindow& life = signs[track.description.process()];
    life.start_ns = std::min(life.start_ns, track.slices.front().start_ns);
    for (const Slice& slice : track.slices) life.end_ns = std::max(life.end_ns, slice.end_ns());
  }
  AddHolders(trace, &signs);
  return signs;
}

std::vector<Stay> StaysOf(const std::vector<uint32_t>& processes,
                          const std::vector<TimeWindow>& signs, int64_t last_ns) {
  std::vector<int64_t> starts;
  starts.reserve(processes.size());
  int64_t first_end_ns = kMaxTimeNs;
  for (const uint32_t process : processes) {
    starts.push_back(signs[process].start_ns);
    first_end_ns = std::min(first_end_ns, signs[process].end_ns);
  }
  std::sort(starts.begin(), starts.end());
  std::vector<Stay> stays;
  for (const uint32_t process : processes) {
    const TimeWindow& life = signs[process];
    Stay& stay = stays.emplace_back();
    if (life.start_ns > first_end_ns) stay.arrival_ns = life.start_ns;
    const auto successor = std::upper_bound(starts.begin(), starts.end(), life.end_ns);
    const int64_t exit_ns =
        std::min(life.end_ns + kShutDownNs, successor == starts.end() ? INT64_MAX : *successor);
    if (exit_ns <= last_ns) stay.exit_ns = exit_ns;
  }
  return stays;
}

}  // namespace warpline::server::memory
