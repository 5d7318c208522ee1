#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>

namespace warpline::server {

// A mutex for each key. Threads with different keys never wait for each other.
class KeyedMutex {
 public:
  class [[nodiscard]] Lock {
   public:
    Lock(KeyedMutex* owner, std::string key) : owner_(owner), key_(std::move(key)) {
      std::unique_lock lock(owner_->mutex_);
      owner_->released_.wait(lock, [this] { return owner_->held_.insert(key_).second; });
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() {
      const std::lock_guard lock(owner_->mutex_);
      owner_->held_.erase(key_);
      owner_->released_.notify_all();
    }

   private:
    KeyedMutex* owner_;
    std::string key_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::set<std::string> held_;
};

}  // namespace warpline::server
