#include "agent/memory/virtual_blocks.h"

#include <algorithm>
#include <utility>

namespace warpline::agent {

void VirtualBlocks::LetGo(Shared block, Changes* changes) {
  if (block.use_count() == 1) changes->released.push_back(*block);
  block.reset();
}

void VirtualBlocks::FollowSpans(const wire::VirtualMemory& step) {
  const auto first = spans_.lower_bound(step.address);
  auto end = first;
  for (; end != spans_.end() && end->first - step.address < step.bytes; ++end) {
    end->second.unmapped_ns = std::min(end->second.unmapped_ns, step.time_ns);
  }
  if (step.step == wire::VirtualStep::kUnmap) return;
  // The records of the mappings that it replaces may be yet to come.
  int64_t since_ns = step.time_ns;
  for (auto old = first; old != end; ++old) since_ns = std::min(since_ns, old->second.mapped_ns);
  spans_.erase(first, end);
  if (spans_.size() < kMaxEntries) spans_[step.address] = {step.bytes, since_ns};
}

bool VirtualBlocks::Repeats(const wire::Memory& memory, int64_t time_ns) {
  if (memory.is_release != 0) return repeated_addresses_.contains(memory.address);
  // A mapping's release may be lost, and must not be taken for that of the address's next owner.
  repeated_addresses_.erase(memory.address);
  const auto after = spans_.upper_bound(memory.address);
  if (after == spans_.begin() || repeated_addresses_.size() >= kMaxEntries) return false;
  const auto& [address, span] = *std::prev(after);
  if (memory.address - address >= span.bytes || time_ns < span.mapped_ns ||
      time_ns > span.unmapped_ns) {
    return false;
  }
  repeated_addresses_.insert(memory.address);
  return true;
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
      FollowSpans(step);
      changes.dropped = is_known && mappings_.size() >= kMaxEntries;
      if (!is_known || changes.dropped) break;
      LetGo(std::exchange(mappings_[step.address], handle->second.block), &changes);
      break;
    case wire::VirtualStep::kUnmap:
      FollowSpans(step);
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
