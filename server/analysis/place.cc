#include "server/analysis/place.h"

#include <algorithm>
#include <map>

#include "common/kernel_name.h"

namespace warpline::server {

std::vector<PlaceLoad> PlacesByWork(const Trace& trace) {
  std::vector<bool> communicates;
  communicates.reserve(trace.labels.size());
  for (const v1::Label& label : trace.labels) {
    communicates.push_back(label.kind() == v1::SLICE_KIND_KERNEL &&
                           IsCommunicationKernel(trace.NameOf(label)));
  }
  struct Sums {
    TimeWindow span = {kMaxTimeNs, 0};
    int64_t busy_ns = 0;
    int64_t work_ns = 0;
  };
  std::map<Place, Sums> sums;
  for (const Track& track : trace.tracks) {
    if (track.description.kind() != v1::TRACK_KIND_STREAM || track.slices.empty()) continue;
    Sums& sum = sums[PlaceOf(trace, track.description)];
    sum.span = {std::min(sum.span.start_ns, track.slices.front().start_ns),
                std::max(sum.span.end_ns, track.slices.back().end_ns())};
    for (const Slice& slice : track.slices) {
      sum.busy_ns += slice.duration_ns;
      if (!communicates[slice.label]) sum.work_ns += slice.duration_ns;
    }
  }
  std::vector<PlaceLoad> places;
  places.reserve(sums.size());
  for (const auto& [place, sum] : sums) {
    const auto span_ns =
        static_cast<double>(std::max<int64_t>({1, sum.span.length_ns(), sum.busy_ns}));
    places.push_back({place, sum.work_ns, 1 - static_cast<double>(sum.busy_ns) / span_ns});
  }
  std::stable_sort(places.begin(), places.end(),
                   [](const PlaceLoad& a, const PlaceLoad& b) { return a.work_ns > b.work_ns; });
  return places;
}

std::vector<PlaceLoad> MainPlaces(std::vector<PlaceLoad> places) {
  const int64_t least_ns = places.empty() ? 0 : places.front().work_ns / 5;
  std::erase_if(places, [&](const PlaceLoad& one) { return one.work_ns < least_ns; });
  return places;
}

Place PlaceToDiagnose(std::vector<PlaceLoad> places) {
  // Among equals it stays with the busiest, which the summary follows too.
  constexpr double kClearlyIdler = 0.03;
  places = MainPlaces(std::move(places));
  if (places.empty()) return {};
  const auto idlest = std::max_element(
      places.begin(), places.end(), [](auto& a, auto& b) { return a.idle_share < b.idle_share; });
  return idlest->idle_share > places.front().idle_share + kClearlyIdler ? idlest->place
                                                                        : places.front().place;
}

}  // namespace warpline::server
