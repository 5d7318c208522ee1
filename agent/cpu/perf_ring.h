#pragma once

#include <memory>
#include <span>
#include <vector>

#include "agent/cpu/perf_record.h"
#include "common/file.h"

namespace warpline::agent {

// One CPU's ring buffer, and the event that owns it.
class PerfRing {
 public:
  // `bytes` is a power of two, and at least a page.
  static Result<std::unique_ptr<PerfRing>> Map(UniqueFd event, int cpu, size_t bytes);
  PerfRing(const PerfRing&) = delete;
  ~PerfRing();

  int fd() const { return event_.get(); }
  int cpu() const { return cpu_; }
  // Moves all that has been written to the end of `records`.
  void Drain(std::vector<PerfRecord>* records);

 private:
  PerfRing(UniqueFd event, int cpu, std::span<char> memory)
      : event_(std::move(event)), cpu_(cpu), memory_(memory) {}

  UniqueFd event_;
  int cpu_;
  std::span<char> memory_;
  // For a record that wraps around.
  std::string joined_;
};

}  // namespace warpline::agent
