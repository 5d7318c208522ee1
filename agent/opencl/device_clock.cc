#include "agent/opencl/device_clock.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/clock.h"

namespace warpline::agent {
namespace {

// NVIDIA counts from 1970. Sums and differences of two such times cannot overflow.
constexpr uint64_t kLatestCommandNs = 4'000'000'000 * kSecond;
// Twice what NTP may slew. More is a step of the clock.
constexpr double kFastestDrift = 1e-3;
// A rate is taken once it is known this well.
constexpr double kDriftTolerance = 5e-6;
// By so much, one call's bounds may miss another's without any drift.
constexpr int64_t kCallJitterNs = 10 * kMicrosecond;
// An offset that is further past a sure bound comes of a step.
constexpr int64_t kSmallestStepNs = kMillisecond;

}  // namespace

int64_t DeviceClock::CarryTo(int64_t device_ns) {
  const auto elapsed_ns = static_cast<double>(device_ns - std::exchange(device_ns_, device_ns));
  offset_ns_ += std::llround(rate_ * elapsed_ns);
  return std::llround(kFastestDrift * std::abs(elapsed_ns));
}

void DeviceClock::Confine(int64_t least_ns, int64_t most_ns) {
  const bool is_first = !std::exchange(started_, true);
  offset_ns_ = is_first ? least_ns : std::max(least_ns, std::min(offset_ns_, most_ns));
}

void DeviceClock::HeedQueueing(const Command& command, int64_t surely_most_ns) {
  const auto queued_ns = static_cast<int64_t>(command.queued_ns);
  const int64_t may_have_drifted_ns = CarryTo(queued_ns);
  const int64_t most_ns = command.returned_ns - queued_ns;
  // A driver notes the time early in the call, which may go on to block: the lower bound is nearer.
  if (offset_ns_ > surely_most_ns + kSmallestStepNs) started_ = false;
  // NVIDIA's driver holds back a command that waits for an event, and only then notes the time.
  if (started_ && offset_ns_ > most_ns + may_have_drifted_ns + kCallJitterNs) return;
  Confine(command.called_ns - queued_ns, most_ns);
  LearnRate({queued_ns, offset_ns_, command.returned_ns - command.called_ns});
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
  const int64_t most_ns = command.seen_ns - end_ns;
  if (command.queued_ns != 0 && command.queued_ns <= command.start_ns)
    HeedQueueing(command, most_ns);
  CarryTo(start_ns);
  Confine(command.called_ns - start_ns, most_ns);
  return start_ns + offset_ns_;
}

}  // namespace warpline::agent
