#pragma once

#include <atomic>
#include <thread>

#include "agent/telemetry/history_store.h"
#include "agent/telemetry/sampler_hub.h"

namespace warpline::agent {

// Samples every GPU slowly for as long as it lives, and remembers what was missing when.
class History {
 public:
  History(SamplerHub* hub, int64_t kept_ns);
  ~History();

  // May be called from any thread.
  v1::HostHistory Read(const v1::GetHostHistoryRequest& request);

 private:
  // With the mutex held.
  void Collect();

  SamplerHub* hub_;
  Subscription subscription_;
  std::mutex mutex_;
  HistoryStore store_;
  // When each last held, in Unix time.
  std::map<std::string, int64_t> problems_;
  std::atomic<bool> stopping_ = false;
  Notifier stop_;
  std::thread thread_;
};

}  // namespace warpline::agent
