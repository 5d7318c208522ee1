#include "agent/cpu/native/expression.h"

#include <dwarf.h>

namespace warpline::agent {
namespace {

// The value of an operation that takes nothing from the stack.
std::optional<uint64_t> DwarfOperand(const DwarfOperation& operation, const Registers& registers,
                                     uint64_t cfa) {
  const auto [code, first, second] = operation;
  const auto from_register = [&](uint64_t name, uint64_t offset) {
    return registers.Has(name) ? std::optional(registers.values[name] + offset) : std::nullopt;
  };
  if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return code - DW_OP_lit0;
  if (code >= DW_OP_const1u && code <= DW_OP_consts) return first;
  if (code >= DW_OP_breg0 && code <= DW_OP_breg31) return from_register(code - DW_OP_breg0, first);
  if (code == DW_OP_bregx) return from_register(first, second);
  if (code == DW_OP_call_frame_cfa) return cfa;
  return std::nullopt;
}

std::optional<uint64_t> DwarfArithmetic(uint8_t code, uint64_t a, uint64_t b) {
  const auto left = static_cast<int64_t>(a);
  const auto right = static_cast<int64_t>(b);
  switch (code) {
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_and:
      return a & b;
    case DW_OP_or:
      return a | b;
    case DW_OP_xor:
      return a ^ b;
    case DW_OP_shl:
      return b < 64 ? a << b : 0;
    case DW_OP_shr:
      return b < 64 ? a >> b : 0;
    case DW_OP_eq:
      return a == b;
    case DW_OP_ne:
      return a != b;
    case DW_OP_ge:
      return left >= right;
    case DW_OP_gt:
      return left > right;
    case DW_OP_le:
      return left <= right;
    case DW_OP_lt:
      return left < right;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<uint64_t> EvaluateDwarf(const DwarfExpression& expression, const Registers& registers,
                                      uint64_t cfa, StackMemory* memory) {
  std::vector<uint64_t> stack;
  for (const DwarfOperation& operation : expression) {
    if (const std::optional<uint64_t> operand = DwarfOperand(operation, registers, cfa)) {
      stack.push_back(*operand);
      continue;
    }
    if (stack.empty()) return std::nullopt;
    const uint64_t top = stack.back();
    if (operation.code == DW_OP_deref) {
      if (!memory->Read(top, &stack.back())) return std::nullopt;
    } else if (operation.code == DW_OP_plus_uconst) {
      stack.back() += operation.first;
    } else if (operation.code == DW_OP_dup) {
      stack.push_back(top);
    } else if (operation.code == DW_OP_drop) {
      stack.pop_back();
    } else {
      stack.pop_back();
      const std::optional<uint64_t> result =
          stack.empty() ? std::nullopt : DwarfArithmetic(operation.code, stack.back(), top);
      if (!result) return std::nullopt;
      stack.back() = *result;
    }
  }
  return stack.empty() ? std::nullopt : std::optional(stack.back());
}

}  // namespace warpline::agent
