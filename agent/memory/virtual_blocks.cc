#include "agent/memory/virtual_blocks.h"

#include <utility>

namespace warpline::agent {

void VirtualBlocks::LetGo(Shared block, Changes* changes) {
  if (block.use_count() == 1) changes->released.push_back(*block);
  block.reset();
}

VirtualBlocks::Changes VirtualBlocks::Apply(const wire::VirtualMemory& step) {
  Changes changes;
  const auto handle = handles_.find(step.handle);
  const bool is_known = handle != handles_.end();
  switch (step.step) {
    case wire::VirtualStep::kCreate: {
      changes.dropped = !is_known && handles_.size() >= kMaxEntries;
      if (changes.dropped) break;
      changes.made.push_back({++last_id_, step.bytes, step.device});
      // A known handle's release was lost, or came while nothing was recorded.
      const Handle made = {std::make_shared<Block>(changes.made.back()), 1};
      LetGo(std::exchange(handles_[step.handle], made).block, &changes);
      break;
    }
    case wire::VirtualStep::kRetain:
      if (is_known) ++handle->second.references;
      break;
    case wire::VirtualStep::kRelease:
      if (is_known && --handle->second.references == 0) {
        LetGo(std::move(handles_.extract(handle).mapped().block), &changes);
      }
      break;
    case wire::VirtualStep::kMap:
      changes.dropped = is_known && mappings_.size() >= kMaxEntries;
      if (!is_known || changes.dropped) break;
      LetGo(std::exchange(mappings_[step.address], handle->second.block), &changes);
      break;
    case wire::VirtualStep::kUnmap:
      for (auto mapping = mappings_.lower_bound(step.address);
           mapping != mappings_.end() && mapping->first - step.address < step.bytes;
           mapping = mappings_.erase(mapping)) {
        LetGo(std::move(mapping->second), &changes);
      }
      break;
  }
  return changes;
}

}  // namespace warpline::agent
