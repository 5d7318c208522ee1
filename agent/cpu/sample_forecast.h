#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

namespace warpline::agent {

// When to look for the next sample, so that the kernel need not announce each one: that would take
// two more interrupts on the program's own core. A thread that keeps running is sampled exactly a
// period after its last sample.
class SampleForecast {
 public:
  explicit SampleForecast(int64_t period_ns) : period_ns_(period_ns) {}

  // In order of time.
  void Saw(int64_t sample_ns) {
    if (due_ns_.size() == kMostForecasts) due_ns_.pop_front();
    due_ns_.push_back(sample_ns + period_ns_ + kWriteNs);
  }

  // `looked_ns` is when the last look began.
  int64_t NextLookNs(int64_t looked_ns) {
    while (!due_ns_.empty() && due_ns_.front() <= looked_ns) due_ns_.pop_front();
    const int64_t latest_ns = looked_ns + kLongestWaitNs;
    return due_ns_.empty() ? latest_ns : std::min(due_ns_.front(), latest_ns);
  }

 private:
  // For the kernel to write a sample.
  static constexpr int64_t kWriteNs = 15'000;
  // The samples of a thread that blocks in between cannot be foreseen.
  static constexpr int64_t kLongestWaitNs = 250'000;
  static constexpr size_t kMostForecasts = 1024;

  int64_t period_ns_;
  std::deque<int64_t> due_ns_;
};

}  // namespace warpline::agent
