#include "agent/run/server_time_recorder.h"

#include "common/clock.h"

namespace warpline::agent {
namespace {

// Each second between readings adds 100 µs to the stated error.
constexpr int64_t kSharedReadingPeriodNs = 500 * kMillisecond;
constexpr int64_t kLoneReadingPeriodNs = 4 * kSecond;
constexpr int64_t kLastReadingWaitNs = 500 * kMillisecond;

}  // namespace

ServerTimeRecorder::ServerTimeRecorder(ServerClock* clock, ReportWriter* writer,
                                       const v1::RunSpec& spec, int64_t start_ns)
    : clock_(clock),
      writer_(writer),
      on_several_hosts_(spec.start_server_ns() != 0),
      start_ns_(start_ns) {
  if (clock_ == nullptr) return;
  use_.emplace(clock_, on_several_hosts_ ? kSharedReadingPeriodNs : kLoneReadingPeriodNs);
}

void ServerTimeRecorder::Add(int64_t monotonic_ns) {
  const std::optional<OffsetEstimate> estimate = readings_.estimator.At(monotonic_ns);
  if (!estimate || monotonic_ns <= series_.last_ns().value_or(-1)) return;
  const OffsetSeries::Point point = series_.Next(*estimate);
  v1::ServerTime time;
  time.set_monotonic_ns(monotonic_ns);
  time.set_server_ns(monotonic_ns + point.offset_ns);
  time.set_error_ns(point.error_ns);
  time.set_clock(readings_.clock);
  writer_->Add(time);
}

void ServerTimeRecorder::Write() {
  if (!use_) return;
  ServerClock::Readings latest = clock_->Latest();
  // One from long before the run says little, and a new one is on its way.
  if (latest.taken_ns < start_ns_ - kLoneReadingPeriodNs) return;
  if (latest.clock != readings_.clock && !readings_.clock.empty()) {
    earlier_.emplace_back(std::move(readings_), std::exchange(series_, {}));
  }
  readings_ = std::move(latest);
  // Every clock covers the whole run, so that any one that the hosts share can align them.
  Add(start_ns_);
  Add(readings_.taken_ns);
}

void ServerTimeRecorder::Finish(int64_t end_ns) {
  if (!use_) return;
  if (on_several_hosts_) clock_->Refresh(kLastReadingWaitNs, [] { return false; });
  Write();
  use_.reset();
  Add(end_ns);
  for (auto& [readings, series] : earlier_) {
    readings_ = std::move(readings);
    series_ = series;
    Add(end_ns);
  }
}

}  // namespace warpline::agent
