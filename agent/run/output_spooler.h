#pragma once

#include "common/file.h"
#include "common/output_log.h"

namespace warpline::agent {

// Writes a program's output to its run's file. What cannot be kept is dropped and counted, so that
// the program never waits.
class OutputSpooler {
 public:
  static constexpr uint64_t kMaxBytes = uint64_t{256} << 20;

  explicit OutputSpooler(File file, uint64_t max_bytes = kMaxBytes)
      : file_(std::move(file)), max_bytes_(max_bytes) {}

  void Add(const OutputFrame& frame);
  // Drops all that follows.
  void Stop(const std::string& reason) {
    if (reason_.empty()) reason_ = reason;
  }
  // Empty if nothing was dropped.
  std::string Warning() const;

 private:
  File file_;
  uint64_t max_bytes_;
  uint64_t size_ = 0;
  uint64_t dropped_bytes_ = 0;
  std::string reason_;
};

}  // namespace warpline::agent
