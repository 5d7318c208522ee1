#pragma once

#include <algorithm>
#include <optional>
#include <set>

#include "agent/watch/conditions.h"

namespace warpline::agent {

// Decides which episodes get a report, and the window of each. An episode gets at most one. One
// that begins after the captured one, or while the rule rests, gets it later if it still goes on.
class TriggerGate {
 public:
  struct Capture {
    // As it was last told.
    Episode episode;
    int64_t start_ns;
    int64_t end_ns;
  };

  // A range that is still open so long after it fired has hung, and its report waits no longer.
  static constexpr int64_t kHangPatienceNs = 10 * kSecond;

  explicit TriggerGate(v1::WatchRule rule);

  void Add(const Episode& episode);
  // The window that is being recorded.
  const std::optional<Capture>& capture() const { return capture_; }
  // Makes it last for the rule's `after` from `time_ns`, if it would not.
  void Prolong(int64_t time_ns);
  // Ends it, at `end_ns`, and starts the rest.
  void Close(int64_t end_ns);
  void RestUntil(int64_t time_ns) { rest_until_ns_ = std::max(rest_until_ns_, time_ns); }

  bool has_reported(const Episode::Key& key) const { return reported_.contains(key); }
  uint64_t suppressed() const { return suppressed_; }

 private:
  void Remember(const Episode& episode);
  bool OverlapsCaptured(const Episode& episode) const;

  v1::WatchRule rule_;
  std::optional<Capture> capture_;
  int64_t least_end_ns_ = 0;
  int64_t rest_until_ns_ = 0;
  // Those that go on, and that a report holds.
  std::set<Episode::Key> reported_;
  uint64_t suppressed_ = 0;
};

}  // namespace warpline::agent
