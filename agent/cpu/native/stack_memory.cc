#include "agent/cpu/native/stack_memory.h"

#include "agent/cpu/native/process_files.h"

namespace warpline::agent {

bool StackMemory::ReadLive(uint64_t address, uint64_t* value) {
  if (address % sizeof *value != 0) return false;
  if (address - window_start_ >= window_.size()) {
    window_start_ = address - address % kPageBytes;
    // The larger read fails near the stack's end.
    for (const size_t size : {4 * kPageBytes, kPageBytes}) {
      window_.resize(size);
      if (ReadProcessMemory(pid_, window_start_, window_.data(), size)) break;
      window_.clear();
    }
    if (window_.empty()) return false;
  }
  std::memcpy(value, window_.data() + (address - window_start_), sizeof *value);
  return true;
}

bool StackMemory::StillHolds(uint64_t address) {
  uint64_t then = 0;
  uint64_t now = 0;
  return Read(address, &then) && ReadLive(address, &now) && now == then;
}

}  // namespace warpline::agent
