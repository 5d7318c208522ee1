// Functions with known stacks, built optimised, without frame pointers and with line tables.
#pragma once

#include <functional>
#include <string>

#include "agent/cpu/native/registers.h"

namespace warpline::subjects {

using Action = std::function<void()>;

struct Snapshot {
  agent::Registers registers;
  std::string bytes;
};

// The calling thread's registers and at most `limit` bytes of its stack.
void Capture(Snapshot* into, size_t limit);
// Outer calls Inlined, which calls Inner, which calls `action`. Returns Inner's line of that call.
int Outer(const Action& action);
// These differ only in their names. Each calls `action` under `depth` frames of Descend.
void Left(int depth, const Action& action);
void Right(int depth, const Action& action);
// Calls Allocate, whose frame has a size known only at run time, so that its rule needs rbp.
void WithAlloca(size_t bytes, const Action& action);
// Has a frame pointer and no unwind table, as a JIT compiler's code.
void ThroughGeneratedCode(const Action& action);

}  // namespace warpline::subjects
