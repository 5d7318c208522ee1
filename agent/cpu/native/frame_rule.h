#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/cpu/native/expression.h"

struct Dwarf_CFI_s;

namespace warpline::agent {

// How to get the caller's registers at one instruction: a row of DWARF's call frame information.
// The CFA is the stack pointer before the call.
struct FrameRule {
  struct Saved {
    uint8_t name = 0;
    // The expression gives the register's value, and not its address.
    bool is_value = false;
    // From the CFA, if there is no expression.
    int64_t offset = 0;
    DwarfExpression expression;
  };

  // Empty if `table` does not cover the address.
  static std::optional<FrameRule> Find(Dwarf_CFI_s* table, uint64_t address);

  // Turns a frame's registers into its caller's, or leaves them and returns false.
  bool Apply(Registers* registers, StackMemory* memory) const;

  // It has no return address: it is a thread's entry.
  bool outermost = false;
  // It returns from a signal handler, to an instruction that was interrupted and follows no call.
  bool signal = false;
  // The CFA is a register plus an offset, unless there is an expression.
  uint64_t cfa_register = Registers::kCount;
  uint64_t cfa_offset = 0;
  DwarfExpression cfa_expression;
  std::vector<Saved> saved;
};

}  // namespace warpline::agent
