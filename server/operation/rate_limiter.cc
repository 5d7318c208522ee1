#include "server/operation/rate_limiter.h"

#include "common/clock.h"

namespace warpline::server {

RateLimiter::RateLimiter(uint32_t per_second)
    : cost_ns_(per_second == 0 ? 0 : kSecond / per_second) {}

bool RateLimiter::Allow(const std::string& key, int64_t now_ns) {
  if (cost_ns_ == 0) return true;
  const std::lock_guard lock(mutex_);
  if (now_ns - swept_ns_ > kBurstSeconds * kSecond) {
    std::erase_if(full_at_ns_, [&](const auto& entry) { return entry.second <= now_ns; });
    swept_ns_ = now_ns;
  }
  int64_t& full_at_ns = full_at_ns_[key];
  const int64_t later_ns = std::max(full_at_ns, now_ns) + cost_ns_;
  if (later_ns - now_ns > kBurstSeconds * kSecond) return false;
  full_at_ns = later_ns;
  return true;
}

size_t RateLimiter::size() const {
  const std::lock_guard lock(mutex_);
  return full_at_ns_.size();
}

}  // namespace warpline::server
