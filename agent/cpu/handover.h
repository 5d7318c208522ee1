#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace warpline::agent {

// Passes items from one thread to another, and never makes the giver wait.
template <typename Item>
class Handover {
 public:
  explicit Handover(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  // False if there is no room. What later items depend on is `vital`, and has twice the room.
  bool Put(Item item, bool vital) {
    const std::lock_guard lock(mutex_);
    if (bytes_ >= (vital ? 2 : 1) * limit_bytes_) return false;
    bytes_ += item.bytes();
    items_.push_back(std::move(item));
    return true;
  }
  void Wake() { changed_.notify_one(); }
  void Close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

  // All the items, or none if the time is up. Nothing once it is closed and empty.
  std::optional<std::vector<Item>> Take(int64_t timeout_ns) {
    std::unique_lock lock(mutex_);
    if (timeout_ns > 0) {
      changed_.wait_for(lock, std::chrono::nanoseconds(timeout_ns),
                        [this] { return closed_ || !items_.empty(); });
    }
    if (closed_ && items_.empty()) return std::nullopt;
    bytes_ = 0;
    return std::exchange(items_, {});
  }

 private:
  const size_t limit_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Item> items_;
  size_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace warpline::agent
