#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>

namespace warpline::server {

// A token bucket for each key. It holds kBurstSeconds' worth, and starts full.
class RateLimiter {
 public:
  static constexpr int64_t kBurstSeconds = 10;

  // 0 allows everything.
  explicit RateLimiter(uint32_t per_second);

  bool Allow(const std::string& key, int64_t now_ns);
  // How many keys it remembers.
  size_t size() const;

 private:
  int64_t cost_ns_;
  mutable std::mutex mutex_;
  // When each bucket will be full again, after which it may be forgotten.
  std::unordered_map<std::string, int64_t> full_at_ns_;
  int64_t swept_ns_ = 0;
};

}  // namespace warpline::server
