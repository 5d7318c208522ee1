#include "server/runs/shared_clock.h"

#include "common/clock.h"
#include "common/token.h"

namespace warpline::server {

int64_t SharedClockNs() {
  static const int64_t kOffsetNs = UnixNs() - MonotonicNs();
  return MonotonicNs() + kOffsetNs;
}

const std::string& SharedClockName() {
  static const std::string kName = NewId();
  return kName;
}

}  // namespace warpline::server
