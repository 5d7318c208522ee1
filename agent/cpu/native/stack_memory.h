#pragma once

#include <sys/types.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace warpline::agent {

// A thread's stack: its copy where that reaches, and the process's memory elsewhere.
class StackMemory {
 public:
  StackMemory(pid_t pid, uint64_t start, std::string_view copy, bool stopped)
      : pid_(pid), start_(start), copy_(copy), stopped_(stopped) {}

  // The thread has not run since the copy.
  bool stopped() const { return stopped_; }
  // How many reads the copy could not answer.
  size_t misses() const { return misses_; }

  bool Read(uint64_t address, uint64_t* value) {
    const uint64_t offset = address - start_;
    if (offset >= copy_.size() || copy_.size() - offset < sizeof *value) {
      ++misses_;
      return ReadLive(address, value);
    }
    std::memcpy(value, copy_.data() + offset, sizeof *value);
    return true;
  }

  // Whether the process still holds the copy's word at `address`.
  bool StillHolds(uint64_t address);

 private:
  static constexpr size_t kPageBytes = 4096;

  bool ReadLive(uint64_t address, uint64_t* value);

  pid_t pid_;
  uint64_t start_;
  std::string_view copy_;
  bool stopped_;
  size_t misses_ = 0;
  // Part of the process's memory.
  uint64_t window_start_ = 0;
  std::string window_;
};

}  // namespace warpline::agent
