#include "agent/cpu/native/outer_frames.h"

#include <algorithm>

namespace warpline::agent {
namespace {

constexpr size_t kMaxKeptFrames = 250'000;
constexpr size_t kJunctionCallees = 4;
constexpr size_t kComparedFrames = 16;

uint64_t MixFrameHash(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32);
}

uint64_t MixFunction(uint64_t hash, const WalkedFrame& frame) {
  return MixFrameHash(hash, reinterpret_cast<uintptr_t>(frame.site->function));
}

uint64_t JunctionAt(const std::vector<WalkedFrame>& frames, size_t index) {
  uint64_t hash = MixFunction(MixFrameHash(0, frames[index].sp), frames[index]);
  // The innermost frames differ from one sample to the next.
  if (index < 2 * kJunctionCallees) return hash;
  for (size_t i = 1; i <= kJunctionCallees; ++i) hash = MixFunction(hash, frames[index - i]);
  return hash;
}

// Whether the process still has the copy's outermost return addresses. Saved registers are not
// compared, as they change with each turn of a loop.
bool CopyStillHolds(const WalkedStack& stack, StackMemory* memory) {
  const std::vector<WalkedFrame>& frames = stack.frames;
  if (stack.copied == 1) return frames[1].site->callee == frames[0].site->function;
  for (size_t i = stack.copied - std::min(stack.copied / 2, kComparedFrames); i < stack.copied;
       ++i) {
    if (!memory->StillHolds(frames[i].sp - sizeof(uint64_t))) return false;
  }
  return true;
}

}  // namespace

void OuterFrames::Remember(const std::vector<WalkedFrame>& frames) {
  if (kept_frames_ > kMaxKeptFrames) *this = {};
  std::shared_ptr<const std::vector<WalkedFrame>> kept;
  uint64_t hash = 0;
  for (size_t first = frames.size() - 1; first > 0; --first) {
    hash = MixFunction(hash, frames[first]);
    const auto [known, added] = junctions_.try_emplace(JunctionAt(frames, first - 1));
    if (added) {
      if (!kept) {
        kept = std::make_shared<const std::vector<WalkedFrame>>(frames);
        kept_frames_ += frames.size();
      }
      known->second = {kept, first, hash};
    } else if (known->second.hash != hash) {
      known->second.stack = nullptr;
    }
  }
}

void OuterFrames::Settle(WalkedStack* stack, StackMemory* memory) {
  std::vector<WalkedFrame>& frames = stack->frames;
  const bool live = stack->complete && CopyStillHolds(*stack, memory);
  if (live) Remember(frames);
  const auto known = junctions_.find(JunctionAt(frames, stack->copied - 1));
  stack->complete = known != junctions_.end() && known->second.stack != nullptr;
  if (live && stack->complete) return;
  frames.resize(stack->copied);
  if (!stack->complete) return;
  const Callers& callers = known->second;
  frames.insert(frames.end(), callers.stack->begin() + static_cast<ptrdiff_t>(callers.first),
                callers.stack->end());
}

}  // namespace warpline::agent
