#include "agent/cpu/sample_forecast.h"

#include <gtest/gtest.h>

#include <vector>

namespace warpline::agent {
namespace {

// The longest that any of `samples` waits for a look, after each thread's first.
int64_t LongestWaitForLook(const std::vector<int64_t>& samples, size_t threads, int64_t period_ns) {
  SampleForecast forecast(period_ns);
  int64_t longest_ns = 0;
  size_t seen = 0;
  for (int64_t look_ns = 0; seen < samples.size(); look_ns = forecast.NextLookNs(look_ns)) {
    for (; seen < samples.size() && samples[seen] <= look_ns; ++seen) {
      forecast.Saw(samples[seen]);
      if (seen >= threads) longest_ns = std::max(longest_ns, look_ns - samples[seen]);
    }
  }
  return longest_ns;
}

TEST(SampleForecast, LooksJustAfterEachSampleOfThreadsThatKeepRunning) {
  std::vector<int64_t> samples;
  for (int64_t start_ns = 0; start_ns < 50'000'000; start_ns += 1'000'000) {
    for (const int64_t phase_ns : {70'000, 333'000, 910'000})
      samples.push_back(start_ns + phase_ns);
  }
  EXPECT_EQ(LongestWaitForLook(samples, 3, 1'000'000), 15'000);
}

TEST(SampleForecast, FindsOtherSamplesWithinAQuarterOfAMillisecond) {
  std::vector<int64_t> samples;
  for (int64_t i = 1; i < 50; ++i) samples.push_back(i * i * 1'234'567);
  EXPECT_LE(LongestWaitForLook(samples, 1, 1'000'000), 250'000);
}

}  // namespace
}  // namespace warpline::agent
