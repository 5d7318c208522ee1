#include "agent/cpu/native/frame_rule.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <array>
#include <cstdlib>
#include <memory>

namespace warpline::agent {
namespace {

constexpr size_t kMaxDwarfOperations = 32;
constexpr uint64_t kRedZoneBytes = 128;
// What the ABI has a function preserve. libdw 0.188 has rax for rbx in its own list.
constexpr uint32_t kCalleeSaved = 1U << Registers::kRbx | 1U << Registers::kRbp |
                                  1U << Registers::kR12 | 1U << Registers::kR13 |
                                  1U << Registers::kR14 | 1U << Registers::kR15;

DwarfExpression CopyExpression(const Dwarf_Op* operations, size_t count) {
  if (count > kMaxDwarfOperations) return {{DW_OP_hi_user, 0, 0}};
  DwarfExpression expression;
  for (size_t i = 0; i < count; ++i) {
    expression.push_back({operations[i].atom, operations[i].number, operations[i].number2});
  }
  return expression;
}

// libdw gives every kind of rule as a location expression.
FrameRule::Saved SavedRegister(uint8_t name, const Dwarf_Op* operations, size_t count) {
  const Dwarf_Op& last = operations[count - 1];
  if (count == 1 && last.atom == DW_OP_regx) {
    return {.name = name, .is_value = true, .expression = {{DW_OP_bregx, last.number, 0}}};
  }
  if (count == 2 && operations->atom == DW_OP_call_frame_cfa && last.atom == DW_OP_plus_uconst) {
    return {.name = name, .offset = static_cast<int64_t>(last.number)};
  }
  const bool is_value = last.atom == DW_OP_stack_value;
  return {.name = name,
          .is_value = is_value,
          .expression = CopyExpression(operations, is_value ? count - 1 : count)};
}

}  // namespace

std::optional<FrameRule> FrameRule::Find(Dwarf_CFI_s* table, uint64_t address) {
  Dwarf_Frame* row = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, address, &row) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(row, std::free);
  FrameRule rule;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_info(row, nullptr, nullptr, &rule.signal) != Registers::kPc ||
      dwarf_frame_cfa(row, &operations, &count) != 0) {
    return std::nullopt;
  }
  if (count == 1 && operations->atom == DW_OP_bregx) {
    rule.cfa_register = operations->number;
    rule.cfa_offset = operations->number2;
  } else {
    rule.cfa_expression = CopyExpression(operations, count);
  }
  for (uint8_t name = 0; name < Registers::kCount; ++name) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(row, name, room.data(), &operations, &count) != 0) return std::nullopt;
    if (count == 0) {
      // No operations mean "undefined" with an array, and "unchanged" without.
      if (name == Registers::kPc) rule.outermost = operations != nullptr;
      continue;
    }
    const bool is_cfa = count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
                        operations[1].atom == DW_OP_stack_value;
    if (name == Registers::kSp && is_cfa) continue;
    rule.saved.push_back(SavedRegister(name, operations, count));
  }
  return rule;
}

bool FrameRule::Apply(Registers* registers, StackMemory* memory) const {
  std::optional<uint64_t> cfa;
  if (registers->Has(cfa_register)) {
    cfa = registers->values[cfa_register] + cfa_offset;
  } else {
    cfa = EvaluateDwarf(cfa_expression, *registers, 0, memory);
  }
  if (!cfa) return false;

  Registers caller = *registers;
  caller.known &= kCalleeSaved;
  caller.Set(Registers::kSp, *cfa);
  for (const Saved& each : saved) {
    const std::optional<uint64_t> result =
        each.expression.empty() ? *cfa + each.offset
                                : EvaluateDwarf(each.expression, *registers, *cfa, memory);
    uint64_t value = result.value_or(0);
    // An epilogue has popped it, which GCC's tables do not say.
    if (!each.is_value && registers->sp() - value - 1 < kRedZoneBytes) continue;
    if (result && (each.is_value || memory->Read(*result, &value))) {
      caller.Set(each.name, value);
    } else {
      caller.known &= ~(1U << each.name);
    }
  }
  if (!caller.Has(Registers::kPc) || !caller.Has(Registers::kSp)) return false;
  // A signal handler may have a stack of its own, and vfork keeps its return address in a register.
  if (!signal && caller.sp() < registers->sp()) return false;
  if (caller.sp() == registers->sp() && caller.pc() == registers->pc()) return false;
  *registers = caller;
  return true;
}

}  // namespace warpline::agent
