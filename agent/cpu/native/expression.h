#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/cpu/native/registers.h"
#include "agent/cpu/native/stack_memory.h"

namespace warpline::agent {

struct DwarfOperation {
  uint8_t code;
  uint64_t first;
  uint64_t second;
};
using DwarfExpression = std::vector<DwarfOperation>;

// Knows the operations that compilers, linkers and glibc put in unwind tables, and no branches.
// Empty for any other, and for a register or memory that is not known.
std::optional<uint64_t> EvaluateDwarf(const DwarfExpression& expression, const Registers& registers,
                                      uint64_t cfa, StackMemory* memory);

}  // namespace warpline::agent
