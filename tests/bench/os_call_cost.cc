// Prints what calls that do not block cost their thread. Run it alone, then with `--trace osrt`,
// and then with `--osrt-threshold 1ns` too, which records every write.

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <vector>

#include "common/clock.h"

namespace {

constexpr int kRounds = 21;
constexpr int kCallsInRound = 20'000;

template <typename Action>
double MedianNsForOne(Action action) {
  std::vector<double> rounds;
  for (int round = 0; round < kRounds; ++round) {
    const int64_t start_ns = warpline::MonotonicNs();
    for (int i = 0; i < kCallsInRound; ++i) action();
    rounds.push_back(static_cast<double>(warpline::MonotonicNs() - start_ns) / kCallsInRound);
    // Lets the agent catch up: a dropped call would be cheaper than a recorded one.
    usleep(10'000);
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

}  // namespace

int main() {
  // glibc's locks are cheaper until a program has started a thread.
  std::thread([] {}).join();
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const double lock_ns = MedianNsForOne([&] {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  });
  const int fd = open("/dev/null", O_WRONLY);
  bool written = true;
  const double write_ns = MedianNsForOne([&] { written &= write(fd, "", 1) == 1; });
  std::printf("lock_and_unlock_ns %.1f write_ns %.1f\n", lock_ns, write_ns);
  return written ? 0 : 1;
}
