// Which ranks keep the others waiting, beyond the jitter that every job has.
#pragma once

#include "server/analysis/collectives/collectives.h"

namespace warpline::server {

// A participant, and its time from one step's last collective to the next one's, on its own clock.
struct RankInStep {
  uint32_t participant = 0;
  TimeWindow time;
};

struct LateStep {
  RankInStep late;
  // One of the usual speed.
  RankInStep peer;
  // How much longer than the median rank it worked.
  int64_t late_ns = 0;
};

struct Lateness {
  // Participants, the latest first. There is at least one.
  std::vector<uint32_t> late;
  // No one of them is late for most of the lost time.
  bool rotates = false;
  // Those of the first, unless it rotates.
  std::vector<LateStep> steps;
  size_t step_count = 0;
  // If the late ranks were like the median one, the next slowest would set the pace.
  int64_t saving_ns = 0;
};

// `steps` are in order, on the first participant's clock. docs/collectives.md gives the rules.
std::optional<Lateness> FindLateness(const Collectives& all, std::span<const TimeWindow> steps);

}  // namespace warpline::server
