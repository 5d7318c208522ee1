#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace warpline {

// Lets threads sleep until something has changed. Read `count()`, look at the state, then wait
// with that count: a change in between is not missed.
class Notifier {
 public:
  uint64_t count() const {
    const std::lock_guard lock(mutex_);
    return count_;
  }

  void Notify() {
    const std::lock_guard lock(mutex_);
    ++count_;
    changed_.notify_all();
  }

  void Wait(uint64_t seen, std::chrono::nanoseconds timeout) const {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, timeout, [&] { return count_ != seen; });
  }

  // Returns `done()`, as soon as it is true or when the time is up.
  template <typename Condition>
  bool WaitUntil(std::chrono::nanoseconds timeout, Condition done) const {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (true) {
      const uint64_t seen = count();
      if (done()) return true;
      const auto left = deadline - std::chrono::steady_clock::now();
      if (left.count() <= 0) return false;
      Wait(seen, left);
    }
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  uint64_t count_ = 0;
};

}  // namespace warpline
