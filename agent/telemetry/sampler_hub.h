#pragma once

#include <mutex>
#include <thread>

#include "agent/telemetry/subscribers.h"
#include "common/file.h"
#include "common/notifier.h"

namespace warpline::agent {

// Keeps a sampler running while anything subscribes, and starts it again if it dies. Thread-safe.
class SamplerHub {
 public:
  explicit SamplerHub(std::string cupti_path);
  ~SamplerHub();

  // As Subscription describes them.
  uint64_t Subscribe(SubscriptionOptions options);
  void Unsubscribe(uint64_t id);
  ReadingBatch Take(uint64_t id);
  bool Sync(uint64_t id, int64_t timeout_ns);

  // What cannot be sampled now.
  std::set<std::string> Problems() const;

 private:
  void Keep();
  // Passes on packets while the sampler is wanted. False if it ended first.
  bool Serve(int socket);
  bool Wanted() const;
  // With the mutex held. Returns the order's number.
  uint64_t Reorder();

  const std::string cupti_path_;
  // An eventfd, which interrupts Serve's wait.
  UniqueFd bell_;
  Notifier changed_;

  mutable std::mutex mutex_;
  Subscribers subscribers_;
  uint64_t ordered_ = 0;
  uint64_t obeyed_ = 0;
  // The sampler has ended by itself, and it is too early for another.
  bool down_ = false;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace warpline::agent
