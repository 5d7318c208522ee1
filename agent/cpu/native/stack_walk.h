#pragma once

#include <cstdint>
#include <vector>

#include "agent/cpu/native/code_map.h"
#include "agent/cpu/native/stack_memory.h"

namespace warpline::agent {

struct WalkedFrame {
  const CodeSite* site;
  uint64_t sp;
};

struct WalkedStack {
  // Innermost first.
  std::vector<WalkedFrame> frames;
  // How many of them the registers and the copy alone gave.
  size_t copied = 0;
  bool complete = false;
};

WalkedStack WalkStack(const Registers& registers, CodeMap* code, StackMemory* memory);

}  // namespace warpline::agent
