// In the sampler: where one GPU's readings come from, and where they go.
#pragma once

#include <string>
#include <vector>

#include "agent/telemetry/reading.h"

namespace warpline::agent {

// One source's line to the agent.
class Outlet {
 public:
  Outlet(int socket, uint32_t gpu, uint32_t source) : socket_(socket), gpu_(gpu), source_(source) {}

  uint32_t gpu() const { return gpu_; }
  void Send(const std::vector<Reading>& readings) const;
  void CountLost(uint64_t readings) const;
  // What is missing from now on, in sentences that name no GPU. Empty means nothing.
  void SetProblem(const std::string& problem);

 private:
  int socket_;
  uint32_t gpu_;
  uint32_t source_;
  std::string problem_;
};

// Each has a thread of its own, so that a slow call delays no other.
class ReadingSource {
 public:
  virtual ~ReadingSource() = default;

  // Goes on with a reading for each `period_ns`, and sends those that are due or, with `flush`, all
  // that it has. Returns how long it may be left alone.
  virtual int64_t Sample(int64_t period_ns, bool flush) = 0;
  // Gives back all that it holds, until the next Sample.
  virtual void Rest() = 0;
};

}  // namespace warpline::agent
