#pragma once

#include <map>

#include "agent/telemetry/reading.h"
#include "agent/telemetry/series_ring.h"
#include "warpline/v1/live.pb.h"

namespace warpline::agent {

// The past of every GPU's gauges, in a fixed amount of memory: the older, the coarser.
class HistoryStore {
 public:
  // Times are on the monotonic clock.
  HistoryStore(int64_t kept_ns, int64_t now_ns);

  void Add(const ReadingBatch& batch);
  // Without notes. It has fewer points than were asked for if they would not fit a message.
  v1::HostHistory Read(const v1::GetHostHistoryRequest& request, int64_t now_ns,
                       int64_t unix_now_ns) const;

 private:
  struct Tier {
    int64_t step_ns;
    int64_t steps;
  };
  struct Device {
    SampledGpu description;
    // A ring for each tier.
    std::map<GaugeId, std::vector<SeriesRing>> gauges;
  };

  int64_t MostPoints(uint32_t wanted) const;

  int64_t kept_ns_;
  int64_t began_ns_;
  // Finest first. The last holds all of `kept_ns_`.
  std::vector<Tier> tiers_;
  std::map<uint32_t, Device> devices_;
};

}  // namespace warpline::agent
