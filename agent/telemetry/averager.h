#pragma once

#include <map>
#include <vector>

#include "agent/telemetry/reading.h"

namespace warpline::agent {

// Joins the readings of each GPU and gauge into means over about one step. It never bridges a gap.
class Averager {
 public:
  // Appends to `out` what `reading` completes.
  void Add(const Reading& reading, int64_t step_ns, std::vector<Reading>* out);
  // Appends the means that are shorter than their step so far.
  void Flush(std::vector<Reading>* out);

 private:
  // One without a duration is empty.
  std::map<std::pair<uint32_t, GaugeId>, Reading> open_;
};

}  // namespace warpline::agent
