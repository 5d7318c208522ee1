#pragma once

#include <condition_variable>
#include <mutex>

namespace warpline::server {

// A mutex that so many threads may hold at once.
class Turnstile {
 public:
  explicit Turnstile(int places) : free_(places) {}

  void lock() {
    std::unique_lock guard(mutex_);
    freed_.wait(guard, [this] { return free_ > 0; });
    --free_;
  }

  void unlock() {
    const std::lock_guard guard(mutex_);
    ++free_;
    freed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  int free_;
};

}  // namespace warpline::server
