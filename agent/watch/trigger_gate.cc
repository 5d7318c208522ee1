#include "agent/watch/trigger_gate.h"

#include <algorithm>

#include "common/watch_rule.h"

namespace warpline::agent {
namespace {

// An episode whose process is lost from sight is never told to end.
constexpr size_t kMaxReportedEpisodes = 65'536;

}  // namespace

TriggerGate::TriggerGate(v1::WatchRule rule) : rule_(std::move(rule)) {}

void TriggerGate::Remember(const Episode& episode) {
  if (episode.goes_on) reported_.insert(episode.key);
  if (reported_.size() > kMaxReportedEpisodes) reported_.erase(reported_.begin());
}

bool TriggerGate::OverlapsCaptured(const Episode& episode) const {
  const Episode& captured = capture_->episode;
  return (captured.goes_on && rule_.has_slow_range()) || episode.key.first < captured.end_ns;
}

void TriggerGate::Add(const Episode& episode) {
  if (capture_ && capture_->episode.key == episode.key && rule_.has_slow_range()) {
    capture_->episode = episode;
    if (!episode.goes_on) {
      capture_->end_ns = std::max(least_end_ns_, episode.end_ns + rule_.after_ns());
    }
  }
  if (reported_.contains(episode.key)) {
    if (!episode.goes_on) reported_.erase(episode.key);
  } else if (capture_ && OverlapsCaptured(episode)) {
    // Ranks that hang together are one hang.
    Remember(episode);
    ++suppressed_;
  } else if (capture_ || episode.end_ns < rest_until_ns_) {
    if (!episode.goes_on) ++suppressed_;
  } else {
    Remember(episode);
    const bool awaits_end = episode.goes_on && rule_.has_slow_range();
    capture_ = {episode, episode.start_ns - rule_.before_ns(),
                episode.end_ns + std::max(rule_.after_ns(), awaits_end ? kHangPatienceNs : 0)};
    least_end_ns_ = 0;
  }
}

void TriggerGate::Prolong(int64_t time_ns) {
  if (!capture_) return;
  least_end_ns_ = time_ns + rule_.after_ns();
  capture_->end_ns = std::max(capture_->end_ns, least_end_ns_);
}

void TriggerGate::Close(int64_t end_ns) {
  capture_.reset();
  RestUntil(end_ns + CooldownOf(rule_));
}

}  // namespace warpline::agent
