// Samples the host's GPUs from outside all processes, for as long as anything subscribes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/telemetry/reading.h"

namespace warpline::v1 {
class GetHostHistoryRequest;
class HostHistory;
}  // namespace warpline::v1

namespace warpline::agent {

class SamplerHub;
class History;

struct SubscriptionOptions {
  // By UUID. Empty means all that the agent may see.
  std::vector<std::string> gpus;
  // Readings a second, of the gauges that the counters give. The driver's come a fifth as often,
  // but between 1 and 10 times a second.
  uint32_t hz = kDefaultGpuMetricsHz;
};

// Readings arrive within about 0.2 s of their end, or five periods if that is longer. It must not
// outlive its Telemetry.
class Subscription {
 public:
  Subscription(SamplerHub* hub, SubscriptionOptions options);
  Subscription(const Subscription&) = delete;
  ~Subscription();

  // Never waits. What is left untaken for many seconds is lost, and counted.
  ReadingBatch Take();
  // Waits until all that can be sampled is being sampled, and what was sampled before this call can
  // be taken. False if the time ran out. A sampler that has to start first takes a second or two.
  bool Sync(int64_t timeout_ns);

 private:
  SamplerHub* hub_;
  uint64_t id_;
};

// Thread-safe.
class Telemetry {
 public:
  struct Options {
    // The libcupti to use instead of searching for one.
    std::string cupti_path;
    // How much history to keep; 0 keeps none.
    int64_t history_ns = 0;
  };

  explicit Telemetry(const Options& options);
  ~Telemetry();

  // Never waits or fails: what cannot be sampled becomes a warning.
  std::unique_ptr<Subscription> Subscribe(SubscriptionOptions options);

  bool keeps_history() const { return history_ != nullptr; }
  v1::HostHistory ReadHistory(const v1::GetHostHistoryRequest& request) const;

 private:
  std::unique_ptr<SamplerHub> hub_;
  std::unique_ptr<History> history_;
};

}  // namespace warpline::agent
