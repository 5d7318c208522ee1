#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "agent/collector/memory/protocol.h"

namespace warpline::agent {

// The physical memory behind one process's virtual memory calls. A block lives until its handle has
// been released as often as it was given out, and its last mapping is gone.
class VirtualBlocks {
 public:
  // Of handles, and of mappings: two terabytes in the smallest blocks.
  static constexpr size_t kMaxEntries = size_t{1} << 20;

  struct Block {
    // Unique in the process, and no address.
    uint64_t id;
    uint64_t bytes;
    uint32_t device;
  };

  struct Changes {
    std::vector<Block> made;
    std::vector<Block> released;
    // There was no room to follow the step.
    bool dropped = false;
  };

  // Steps on blocks that it has not seen made, such as another process's, change nothing.
  Changes Apply(const wire::VirtualMemory& step);

 private:
  using Shared = std::shared_ptr<const Block>;
  struct Handle {
    Shared block;
    uint64_t references;
  };

  static void LetGo(Shared block, Changes* changes);

  uint64_t last_id_ = uint64_t{1} << 63;
  std::unordered_map<uint64_t, Handle> handles_;
  // By first address.
  std::map<uint64_t, Shared> mappings_;
};

}  // namespace warpline::agent
