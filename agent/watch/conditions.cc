#include "agent/watch/conditions.h"

#include <algorithm>

#include "common/clock.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxWarmedProcesses = 4096;
constexpr int64_t kLevelStepNs = 200 * kMillisecond;
// After a longer time without readings, nothing says that the level held.
constexpr int64_t kLongestReadingGapNs = 2 * kSecond;

}  // namespace

void SlowRangeCondition::Add(const WatchedRange& range, bool is_open,
                             std::vector<Episode>* episodes) {
  saw_range_ = true;
  const int64_t first_ns = first_starts_ns_.try_emplace(range.pid, range.start_ns).first->second;
  if (first_starts_ns_.size() > kMaxWarmedProcesses) {
    first_starts_ns_.erase(first_starts_ns_.begin());
  }
  const int64_t length_ns = range.end_ns - range.start_ns;
  if (length_ns <= over_ns_) return;
  if (range.start_ns == first_ns && length_ns < kLongestWarmUpNs) {
    if (!is_open) slow_warm_up_ns_ = length_ns;
    return;
  }
  episodes->push_back({.key = {range.start_ns, range.pid},
                       .start_ns = range.start_ns,
                       .end_ns = range.end_ns,
                       .goes_on = is_open,
                       .unfinished = range.unfinished});
}

void LevelCondition::Mean::Add(int64_t from_ns, int64_t to_ns, double value) {
  if (weight_ns == 0) start_ns = from_ns;
  end_ns = to_ns;
  weight_ns += to_ns - from_ns;
  sum += value * static_cast<double>(to_ns - from_ns);
}

void LevelCondition::Tell(uint32_t gpu, const Mean& held, bool goes_on,
                          std::vector<Episode>* episodes) const {
  if (held.weight_ns == 0 || held.end_ns - held.start_ns < level_.for_ns()) return;
  episodes->push_back({.key = {held.start_ns, gpu},
                       .start_ns = held.end_ns - level_.for_ns(),
                       .end_ns = held.end_ns,
                       .goes_on = goes_on,
                       .mean = held.value()});
}

void LevelCondition::Add(const Reading& reading, bool followed, std::vector<Episode>* episodes) {
  Gpu& gpu = gpus_[reading.gpu];
  const int64_t last_ns = std::max(gpu.latest.end_ns, gpu.held.end_ns);
  if (!followed || reading.start_ns - last_ns > kLongestReadingGapNs) {
    Tell(reading.gpu, gpu.held, false, episodes);
    gpu = {};
  }
  if (!followed || reading.duration_ns <= 0) return;
  gpu.latest.Add(reading.start_ns, reading.end_ns(), reading.value);
  if (gpu.latest.weight_ns < kLevelStepNs) return;

  const Mean step = std::exchange(gpu.latest, {});
  const bool holds =
      level_.above() ? step.value() > level_.threshold() : step.value() < level_.threshold();
  if (holds) gpu.held.Add(step.start_ns, step.end_ns, step.value());
  Tell(reading.gpu, gpu.held, holds, episodes);
  if (!holds) gpu.held = {};
}

}  // namespace warpline::agent
