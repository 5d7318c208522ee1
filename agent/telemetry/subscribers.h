#pragma once

#include <map>
#include <set>

#include "agent/telemetry/averager.h"
#include "agent/telemetry/packet.h"
#include "agent/telemetry/telemetry.h"

namespace warpline::agent {

// Deals the sampler's packets out to those who asked for them. Not thread-safe.
class Subscribers {
 public:
  uint64_t Add(SubscriptionOptions options);
  void Remove(uint64_t id) { subscribers_.erase(id); }
  bool empty() const { return subscribers_.empty(); }
  // The body of the order that serves them all.
  std::string Order() const;

  void Deliver(const Packet& packet);
  // The sampler has ended, and what it said no longer holds.
  void ForgetProblems() { problems_.clear(); }
  // Those that hold now.
  std::set<std::string> Problems() const;

  // Completes the means that are still short of their period.
  void Flush(uint64_t id);
  ReadingBatch Take(uint64_t id);

 private:
  struct Subscriber {
    SubscriptionOptions options;
    std::set<uint32_t> gpus;
    std::set<std::string> warned;
    Averager averager;
    ReadingBatch batch;
  };
  struct Device {
    SampledGpu description;
    // Where the last reading of each gauge ended.
    std::array<int64_t, kGauges.size()> ends_ns{};
  };

  static void Offer(const SampledGpu& gpu, Subscriber* subscriber);
  static void Warn(uint32_t gpu, const std::string& problem, Subscriber* subscriber);
  void AddGpu(const Packet& packet);
  void AddReadings(const Packet& packet);

  std::map<uint64_t, Subscriber> subscribers_;
  uint64_t last_id_ = 0;
  std::map<uint32_t, Device> devices_;
  // By GPU and source.
  std::map<std::pair<uint32_t, uint64_t>, std::string> problems_;
};

}  // namespace warpline::agent
