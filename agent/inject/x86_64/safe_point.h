// Tells from a thread's stack whether it may hold a lock that loading a library needs.
#pragma once

#include <string>

#include "agent/cpu/native/code_map.h"
#include "agent/inject/x86_64/interrupted_call.h"

namespace warpline::agent {

struct StackVerdict {
  Fitness fitness = Fitness::kGood;
  // What counts against the thread, such as "inside malloc".
  std::string objection;
  // The walk reached the thread's entry.
  bool complete = true;
  // The stack pointer of the last frame that it found.
  uint64_t last_sp = 0;
};

// `call` is the one that the thread is in, if any.
StackVerdict JudgeStack(const Registers& registers, const BlockedCall& call, CodeMap* code);

// For the part of a stack that could not be walked: whether any word of it looks like a return
// into the loader, an allocator or a signal's trampoline. An old word gives a false alarm.
bool MayHideLockHolder(uint64_t start, uint64_t end, uint64_t restorer, CodeMap* code);

}  // namespace warpline::agent
