#pragma once

#include <cstdint>

namespace warpline::collector::vulkan {

// Puts one queue's timestamps on the host's monotonic clock.
class GpuClock {
 public:
  // A timestamp wraps round after `bits`.
  GpuClock(double tick_ns, uint32_t bits)
      : tick_ns_(tick_ns), unused_bits_(bits < 64 ? 64 - bits : 0) {}

  // One moment on both clocks.
  void Set(uint64_t ticks, int64_t time_ns) {
    ticks_ = ticks;
    time_ns_ = time_ns;
  }

  // Work cannot start before it is submitted, nor end after it is seen to have. Moves the clock as
  // little as that needs, which is all that places it where the driver gives no pair to Set.
  void Fit(uint64_t first_ticks, uint64_t last_ticks, int64_t submitted_ns, int64_t seen_ns) {
    if (time_ns_ == 0) Set(first_ticks, submitted_ns);
    if (ToNs(last_ticks) > seen_ns) Set(last_ticks, seen_ns);
    const int64_t first_ns = ToNs(first_ticks);
    Set(first_ticks, first_ns > submitted_ns ? first_ns : submitted_ns);
  }

  // `ticks` is within half a wrap of the last moment that was set.
  int64_t ToNs(uint64_t ticks) const {
    const int64_t since = static_cast<int64_t>((ticks - ticks_) << unused_bits_) >> unused_bits_;
    const double since_ns = static_cast<double>(since) * tick_ns_;
    // A driver may write anything, and no report lasts a year.
    constexpr double kYearNs = 3.2e16;
    return since_ns > -kYearNs && since_ns < kYearNs ? time_ns_ + static_cast<int64_t>(since_ns)
                                                     : 0;
  }

 private:
  double tick_ns_;
  uint32_t unused_bits_;
  uint64_t ticks_ = 0;
  int64_t time_ns_ = 0;
};

}  // namespace warpline::collector::vulkan
