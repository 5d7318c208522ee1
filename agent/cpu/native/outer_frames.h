#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "agent/cpu/native/stack_walk.h"

namespace warpline::agent {

// Decides the callers of a stack that is deeper than its copy. The process's memory is read after
// the thread has run on, so it counts only while it still holds the copy's outermost frames. When
// it does not, the callers are those seen before at the same junction: the same functions at the
// same stack address. A junction that was seen with different callers is never joined again.
class OuterFrames {
 public:
  // Learns from a complete stack.
  void Remember(const std::vector<WalkedFrame>& frames);
  // Replaces the frames past the copy with ones that can be trusted, or with none.
  void Settle(WalkedStack* stack, StackMemory* memory);

 private:
  struct Callers {
    // Null if they were not always the same.
    std::shared_ptr<const std::vector<WalkedFrame>> stack;
    size_t first = 0;
    uint64_t hash = 0;
  };

  std::unordered_map<uint64_t, Callers> junctions_;
  size_t kept_frames_ = 0;
};

}  // namespace warpline::agent
