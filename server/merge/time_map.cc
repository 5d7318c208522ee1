#include "server/merge/time_map.h"

#include <algorithm>

#include "common/report/slice.h"

namespace warpline::server {
namespace {

// NTP changes a clock's rate by at most 500 parts in a million.
constexpr int64_t kNsForOneOfDrift = 2000;

int64_t HeldInRange(__int128 ns) {
  return static_cast<int64_t>(std::clamp<__int128>(ns, -kMaxTimeNs, kMaxTimeNs));
}

}  // namespace

ServerReadings::ServerReadings(const std::vector<v1::ServerTime>& times, const std::string& clock) {
  std::vector<Reading> all;
  for (const v1::ServerTime& time : times) {
    const auto [least, most] =
        std::minmax({time.monotonic_ns(), time.server_ns(), time.error_ns()});
    if (time.clock() != clock || least < 0 || most >= kMaxTimeNs) continue;
    all.push_back({time.monotonic_ns(), time.server_ns(), time.error_ns()});
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Reading& a, const Reading& b) { return a.host_ns < b.host_ns; });
  for (const Reading& reading : all) {
    if (readings_.empty() || (reading.host_ns > readings_.back().host_ns &&
                              reading.server_ns > readings_.back().server_ns)) {
      readings_.push_back(reading);
    }
  }
}

int64_t ServerReadings::Convert(int64_t ns, int64_t Reading::*from, int64_t Reading::*to) const {
  const auto next = std::partition_point(readings_.begin(), readings_.end(),
                                         [&](const Reading& one) { return one.*from <= ns; });
  const Reading& base = next == readings_.begin() ? *next : *(next - 1);
  __int128 elapsed_ns = __int128{ns} - base.*from;
  if (next != readings_.begin() && next != readings_.end()) {
    elapsed_ns = elapsed_ns * ((*next).*to - base.*to) / ((*next).*from - base.*from);
  }
  return HeldInRange(base.*to + elapsed_ns);
}

int64_t ServerReadings::ToServer(int64_t host_ns) const {
  return Convert(host_ns, &Reading::host_ns, &Reading::server_ns);
}

int64_t ServerReadings::ToHost(int64_t server_ns) const {
  return Convert(server_ns, &Reading::server_ns, &Reading::host_ns);
}

int64_t ServerReadings::ErrorIn(const TimeWindow& span) const {
  __int128 most_ns = 0;
  for (size_t at = 0; at < readings_.size(); ++at) {
    const bool is_first = at == 0;
    const bool is_last = at + 1 == readings_.size();
    if (!is_last && readings_[at + 1].host_ns <= span.start_ns) continue;
    if (!is_first && readings_[at - 1].host_ns >= span.end_ns) break;
    const __int128 host_ns = readings_[at].host_ns;
    const auto beyond_ns = std::max<__int128>(
        {0, is_first ? host_ns - span.start_ns : 0, is_last ? span.end_ns - host_ns : 0});
    most_ns = std::max(most_ns, readings_[at].error_ns + beyond_ns / kNsForOneOfDrift);
  }
  // So that two can be added.
  return std::min(HeldInRange(most_ns), kMaxTimeNs - 1);
}

int64_t TimeMap::operator()(int64_t ns) const {
  if (!through_server.empty()) ns = through_server[1].ToHost(through_server[0].ToServer(ns));
  return HeldInRange(__int128{ns} + shift_ns);
}

void TimeMap::Shift(int64_t by_ns) { shift_ns = HeldInRange(__int128{shift_ns} + by_ns); }

}  // namespace warpline::server
