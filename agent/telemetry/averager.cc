#include "agent/telemetry/averager.h"

namespace warpline::agent {

void Averager::Add(const Reading& reading, int64_t step_ns, std::vector<Reading>* out) {
  if (reading.duration_ns <= 0) return;
  Reading& mean = open_[{reading.gpu, reading.gauge}];
  if (mean.duration_ns > 0 && mean.end_ns() == reading.start_ns) {
    mean.duration_ns += reading.duration_ns;
    mean.value += (reading.value - mean.value) * static_cast<double>(reading.duration_ns) /
                  static_cast<double>(mean.duration_ns);
  } else {
    if (mean.duration_ns > 0) out->push_back(mean);
    mean = reading;
  }
  // One more like it would overshoot the step by more than this falls short.
  if (mean.duration_ns + reading.duration_ns / 2 >= step_ns) {
    out->push_back(mean);
    mean.duration_ns = 0;
  }
}

void Averager::Flush(std::vector<Reading>* out) {
  for (const auto& [series, mean] : open_) {
    if (mean.duration_ns > 0) out->push_back(mean);
  }
  open_.clear();
}

}  // namespace warpline::agent
