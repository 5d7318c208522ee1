#pragma once

#include "common/clock.h"
#include "common/log.h"

namespace warpline::agent {

// Logs how long each step of a probe takes, since a counter run waits for them all.
class StepTimer {
 public:
  void Done(const char* step) {
    const int64_t now_ns = MonotonicNs();
    Log(LogLevel::kDebug, "{} took {} ms", step, (now_ns - last_ns_) / kMillisecond);
    last_ns_ = now_ns;
  }

 private:
  int64_t last_ns_ = MonotonicNs();
};

}  // namespace warpline::agent
