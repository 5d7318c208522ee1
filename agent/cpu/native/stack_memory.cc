#include "agent/cpu/native/stack_memory.h"

#include <algorithm>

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

bool StackMemory::CopyStillHolds() {
  // Oldest first, which is upwards, as the window is read.
  for (size_t i = hits_ - std::min(hits_, recent_.size()); i < hits_; ++i) {
    const Word& word = recent_[i % recent_.size()];
    uint64_t now = 0;
    if (!ReadLive(word.address, &now) || now != word.value) return false;
  }
  return true;
}

}  // namespace warpline::agent
