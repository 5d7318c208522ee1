#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace warpline::agent {

// A thread's stack: its copy where that reaches, and the process's memory elsewhere.
class StackMemory {
 public:
  StackMemory(pid_t pid, uint64_t start, std::string_view copy)
      : pid_(pid), start_(start), copy_(copy) {}

  // How many reads the copy could not answer.
  size_t misses() const { return misses_; }

  bool Read(uint64_t address, uint64_t* value) {
    const uint64_t offset = address - start_;
    if (offset >= copy_.size() || copy_.size() - offset < sizeof *value) {
      ++misses_;
      return ReadLive(address, value);
    }
    std::memcpy(value, copy_.data() + offset, sizeof *value);
    recent_[hits_++ % recent_.size()] = {address, *value};
    return true;
  }

  // Whether the process still holds the last words that were read from the copy: the return
  // addresses and saved registers of its outermost frames. True if none was read.
  bool CopyStillHolds();

 private:
  struct Word {
    uint64_t address;
    uint64_t value;
  };
  static constexpr size_t kPageBytes = 4096;

  bool ReadLive(uint64_t address, uint64_t* value);

  pid_t pid_;
  uint64_t start_;
  std::string_view copy_;
  size_t hits_ = 0;
  size_t misses_ = 0;
  std::array<Word, 32> recent_{};
  // Part of the process's memory.
  uint64_t window_start_ = 0;
  std::string window_;
};

}  // namespace warpline::agent
