// The conditions that a rule can state. They only tell when they hold; Watcher decides what
// follows.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/telemetry/reading.h"
#include "agent/watch/flight_recorder.h"
#include "common/clock.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

// A stretch in which a condition holds. One that goes on is told again, and once more as it ends.
struct Episode {
  // When it began, and in which process or GPU.
  using Key = std::pair<int64_t, uint32_t>;

  Key key;
  // What a report must show of it.
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  bool goes_on = false;
  // Of a range: it had not ended when it was last seen.
  bool unfinished = false;
  // Of a level: the metric's mean.
  double mean = 0;
};

// The first range in each process is taken for warm-up, unless it lasts this long.
constexpr int64_t kLongestWarmUpNs = 600 * kSecond;

class SlowRangeCondition {
 public:
  explicit SlowRangeCondition(int64_t over_ns) : over_ns_(over_ns) {}

  // `is_open` for a range that will come again.
  void Add(const WatchedRange& range, bool is_open, std::vector<Episode>* episodes);

  void TakeForWarm(uint32_t pid) { first_starts_ns_.try_emplace(pid, -1); }

  bool saw_range() const { return saw_range_; }
  // How long the latest took that was too slow but taken for warm-up; 0 if none was.
  int64_t slow_warm_up_ns() const { return slow_warm_up_ns_; }

 private:
  int64_t over_ns_;
  bool saw_range_ = false;
  // By pid.
  std::map<uint32_t, int64_t> first_starts_ns_;
  int64_t slow_warm_up_ns_ = 0;
};

// Readings are averaged over a fifth of a second, since a busy GPU is idle in many milliseconds.
class LevelCondition {
 public:
  explicit LevelCondition(v1::WatchRule::Level level) : level_(std::move(level)) {}

  // `followed` says that a watched process uses the reading's GPU. The level holds only then.
  void Add(const Reading& reading, bool followed, std::vector<Episode>* episodes);

 private:
  struct Mean {
    void Add(int64_t from_ns, int64_t to_ns, double value);
    double value() const { return sum / static_cast<double>(weight_ns); }

    int64_t start_ns = 0;
    int64_t end_ns = 0;
    int64_t weight_ns = 0;
    double sum = 0;
  };
  struct Gpu {
    Mean latest;
    // Of the time for which the level has held.
    Mean held;
  };

  void Tell(uint32_t gpu, const Mean& held, bool goes_on, std::vector<Episode>* episodes) const;

  v1::WatchRule::Level level_;
  std::map<uint32_t, Gpu> gpus_;
};

}  // namespace warpline::agent
