#pragma once

#include <algorithm>
#include <cstdint>

#include "common/clock.h"

namespace warpline::agent {

// A token bucket: so many of something each second, and `burst` at once.
class Allowance {
 public:
  Allowance(int64_t per_second, int64_t burst)
      : cost_ns_(kSecond / per_second), burst_ns_(burst * cost_ns_) {}

  // When Take will next succeed.
  int64_t next_ns() const { return spent_until_ns_ - burst_ns_; }
  bool Take(int64_t now_ns) {
    if (now_ns < next_ns()) return false;
    spent_until_ns_ = std::max(spent_until_ns_, now_ns) + cost_ns_;
    return true;
  }

 private:
  int64_t cost_ns_;
  int64_t burst_ns_;
  int64_t spent_until_ns_ = 0;
};

}  // namespace warpline::agent
