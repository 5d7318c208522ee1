#pragma once

#include <vector>

#include "common/file.h"

namespace warpline {

// Turns SIGINT, SIGTERM and SIGHUP into something to wait for, and ignores SIGPIPE.
// Make it before starting any thread, because threads inherit the signal mask.
class ShutdownSignals {
 public:
  static constexpr int kTimedOut = 0;
  static constexpr int kLifelineClosed = -1;

  ShutdownSignals();

  // Returns the signal, or one of the constants above. A lifeline is the read end of a pipe whose
  // other end a related process holds, so that its death is noticed however it dies. Negative
  // lifelines are ignored; a negative timeout waits for ever.
  int Wait(const std::vector<int>& lifelines = {}, int timeout_ms = -1) const;

 private:
  UniqueFd fd_;
};

}  // namespace warpline
