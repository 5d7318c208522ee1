#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace warpline::agent {

// What a gauge did during some time.
struct Extent {
  float mean = NAN;
  float min = NAN;
  float max = NAN;
  // How much of that time has readings.
  float seconds = 0;

  void Merge(const Extent& other);
};

// The latest steps of one gauge. Step i starts at i times `step_ns` on the monotonic clock.
class SeriesRing {
 public:
  SeriesRing(int64_t step_ns, int64_t steps) : step_ns_(step_ns), slots_(steps) {}

  // Readings come in order.
  void Add(int64_t start_ns, int64_t end_ns, double value);
  // Over the steps from `first` to before `last`. Without seconds if none of them has a reading.
  Extent Read(int64_t first, int64_t last) const;

 private:
  int64_t size() const { return static_cast<int64_t>(slots_.size()); }

  int64_t step_ns_;
  std::vector<Extent> slots_;
  // One past the newest step.
  int64_t end_ = 0;
};

}  // namespace warpline::agent
