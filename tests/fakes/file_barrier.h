// Lets fake ranks wait for each other, whatever their own clocks say.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <string>

#include "common/clock.h"

namespace warpline::fakes {

// The machine's wall clock, which neither a time namespace nor a preloaded library changes.
inline int64_t SharedNs() {
  timespec time{};
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// Returns the SharedNs at which the last of `ranks` callers arrived; nothing if they do not come.
// The file need not exist, and serves any number of rounds.
inline std::optional<int64_t> AwaitRanks(const std::string& path, int ranks) {
  struct State {
    int64_t arrivals;
    int64_t last_arrival_ns;
  } state{};
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  const auto update = [&](auto change) {
    const bool done = flock(file, LOCK_EX) == 0 && pread(file, &state, sizeof state, 0) >= 0 &&
                      (!change() || pwrite(file, &state, sizeof state, 0) == sizeof state);
    flock(file, LOCK_UN);
    return done;
  };
  bool sound = update([&] {
    if (++state.arrivals % ranks == 0) state.last_arrival_ns = SharedNs();
    return true;
  });
  const int64_t all = (state.arrivals + ranks - 1) / ranks * ranks;
  const int64_t deadline_ns = SharedNs() + 60 * kSecond;
  while (sound && state.arrivals < all) {
    usleep(300);
    sound = update([] { return false; }) && SharedNs() < deadline_ns;
  }
  close(file);
  return sound ? std::optional(state.last_arrival_ns) : std::nullopt;
}

}  // namespace warpline::fakes
