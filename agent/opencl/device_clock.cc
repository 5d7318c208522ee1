#include "agent/opencl/device_clock.h"

#include <algorithm>
#include <cmath>

#include "common/clock.h"

namespace warpline::agent {
namespace {

// NVIDIA counts from 1970. Sums and differences of two such times cannot overflow.
constexpr uint64_t kLatestCommandNs = 4'000'000'000 * kSecond;
// Twice what NTP may slew. More is a step of the clock.
constexpr double kFastestDrift = 1e-3;
// A rate is taken once it is known this well.
constexpr double kDriftTolerance = 5e-6;

}  // namespace

void DeviceClock::Confine(int64_t device_ns, int64_t least_ns, int64_t most_ns, int64_t reach_ns) {
  offset_ns_ += std::llround(rate_ * static_cast<double>(device_ns - device_ns_));
  device_ns_ = device_ns;
  const bool is_lost = !started_ || (offset_ns_ > most_ns && offset_ns_ - most_ns > reach_ns);
  offset_ns_ = is_lost ? least_ns : std::max(least_ns, std::min(offset_ns_, most_ns));
  started_ = true;
}

void DeviceClock::LearnRate(const Reading& reading) {
  if (!anchor_) anchor_ = reading;
  const auto span_ns = static_cast<double>(reading.device_ns - anchor_->device_ns);
  if (span_ns * kDriftTolerance > static_cast<double>(reading.doubt_ns + anchor_->doubt_ns)) {
    const double rate = static_cast<double>(reading.offset_ns - anchor_->offset_ns) / span_ns;
    if (std::abs(rate) <= kFastestDrift) rate_ = rate;
    anchor_ = reading;
  } else if (reading.doubt_ns < anchor_->doubt_ns / 2) {
    anchor_ = reading;
  }
}

std::optional<int64_t> DeviceClock::StartOf(const Command& command) {
  if (command.start_ns == 0 || command.start_ns > command.end_ns ||
      command.end_ns > kLatestCommandNs || command.called_ns < 0 ||
      command.called_ns > std::min(command.returned_ns, command.seen_ns) ||
      std::max(command.returned_ns, command.seen_ns) > int64_t{kLatestCommandNs}) {
    return std::nullopt;
  }
  const auto start_ns = static_cast<int64_t>(command.start_ns);
  const auto end_ns = static_cast<int64_t>(command.end_ns);
  if (command.queued_ns != 0 && command.queued_ns <= command.start_ns) {
    const auto queued_ns = static_cast<int64_t>(command.queued_ns);
    // A driver notes the time early in the call, which may go on to block.
    Confine(queued_ns, command.called_ns - queued_ns, command.returned_ns - queued_ns,
            kMillisecond);
    LearnRate({queued_ns, offset_ns_, command.returned_ns - command.called_ns});
  }
  Confine(start_ns, command.called_ns - start_ns, command.seen_ns - end_ns, INT64_MAX);
  return start_ns + offset_ns_;
}

}  // namespace warpline::agent
