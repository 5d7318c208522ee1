#include "server/library/housekeeper.h"

#include <algorithm>

#include "common/clock.h"
#include "common/log.h"
#include "server/store/strays.h"

namespace warpline::server {
namespace {

constexpr int64_t kStraysPeriodNs = 3600 * kSecond;
// A sweep looks at every report, so the pause after it grows with the time that it took.
constexpr int64_t kPauseRatio = 100;
constexpr int64_t kShortestPauseNs = kSecond;
constexpr int64_t kLongestPauseNs = 120 * kSecond;

}  // namespace

Housekeeper::Housekeeper(const Retention::Parts& parts, const RetentionPolicy& policy)
    : catalog_(parts.catalog),
      blobs_(parts.blobs),
      retains_(policy.is_set()),
      retention_(parts, policy),
      worker_([this] { Work(); }) {}

Housekeeper::~Housekeeper() {
  stop_ = true;
  stopped_.Notify();
  worker_.join();
}

Status Housekeeper::Sweep(bool strays_too) {
  ASSIGN_OR_RETURN(const Holdings holdings, catalog_->ListHoldings());
  if (strays_too) SweepStrays(*blobs_, holdings);
  return retains_ ? retention_.Sweep(holdings, UnixNs(), stop_) : Status();
}

void Housekeeper::Work() {
  std::string last_failure;
  for (int64_t strays_due_ns = 0; !stop_;) {
    const int64_t start_ns = MonotonicNs();
    // Processor time, so that waiting for the disk or the catalog does not put the next one off.
    const int64_t start_cpu_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
    const bool strays_too = start_ns >= strays_due_ns;
    if (strays_too) strays_due_ns = start_ns + kStraysPeriodNs;
    const Status status = Sweep(strays_too);
    if (!status.ok() && status.message() != last_failure) {
      Log(LogLevel::kError, "cannot delete what has expired: {}", status.message());
    }
    last_failure = status.message();
    const int64_t pause_ns =
        std::clamp((ClockNs(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns) * kPauseRatio,
                   kShortestPauseNs, kLongestPauseNs);
    stopped_.WaitUntil(std::chrono::nanoseconds(retains_ ? pause_ns : kStraysPeriodNs),
                       [this] { return stop_.load(); });
  }
}

}  // namespace warpline::server
