// Prints what an NVTX range costs its thread, beside the two clock reads that it cannot avoid.

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "common/clock.h"

namespace {

constexpr int kRounds = 21;
constexpr int kRangesInRound = 100'000;

template <typename Action>
double NsForOne(Action action) {
  const int64_t start_ns = warpline::MonotonicNs();
  for (int i = 0; i < kRangesInRound; ++i) action();
  return static_cast<double>(warpline::MonotonicNs() - start_ns) / kRangesInRound;
}

double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

int main() {
  std::vector<double> clocks;
  std::vector<double> ranges;
  for (int round = 0; round < kRounds; ++round) {
    clocks.push_back(NsForOne([] {
      warpline::MonotonicNs();
      warpline::MonotonicNs();
    }));
    ranges.push_back(NsForOne([] {
      nvtxRangePushA("forward");
      nvtxRangePop();
    }));
    // Lets the agent catch up: a dropped range would be cheaper than a recorded one.
    usleep(30'000);
  }
  std::printf("ranges %d range_ns %.1f two_clock_reads_ns %.1f\n", kRounds * kRangesInRound,
              Median(ranges), Median(clocks));
}
