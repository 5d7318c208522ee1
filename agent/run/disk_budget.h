#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "common/status.h"

namespace warpline::agent {

// The limit on all that is in the spool. Any thread may call.
class DiskBudget {
 public:
  DiskBudget(std::string directory, uint64_t max_bytes)
      : directory_(std::move(directory)), max_bytes_(max_bytes) {}

  // These reuse a measurement from the last moments.
  uint64_t UsedBytes();
  // Fails with kResourceExhausted when it is spent.
  Status Check();
  // For when files have been removed.
  void MeasureAgain();

 private:
  std::string directory_;
  uint64_t max_bytes_;
  std::mutex mutex_;
  uint64_t used_bytes_ = 0;
  int64_t stale_ns_ = 0;
};

}  // namespace warpline::agent
