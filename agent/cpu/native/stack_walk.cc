#include "agent/cpu/native/stack_walk.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxWalkedFrames = 4096;
constexpr uint64_t kCallAlignment = 16;
constexpr uint64_t kMaxScannedBytes = uint64_t{32} << 10;
constexpr int kMaxWalkGuesses = 8;

// A walk under way. A guess is tried on a copy, and kept only if that reaches the thread's entry.
class StackWalker {
 public:
  StackWalker(const Registers& registers, CodeMap* code, StackMemory* memory)
      : code_(code), memory_(*memory), registers_(registers) {}

  WalkedStack Run(StackMemory* memory) {
    stack_.frames.reserve(64);
    if (!Enter(true)) {
      stack_.frames.push_back({CodeMap::UnmappedSite(), registers_.sp()});
      stack_.copied = 1;
    }
    Finish();
    *memory = std::move(memory_);
    return std::move(stack_);
  }

 private:
  const CodeSite& site() const { return *stack_.frames.back().site; }

  // Adds the frame that the registers describe. Its pc is a return address unless `interrupted`.
  bool Enter(bool interrupted) {
    const uint64_t address = registers_.pc() - (interrupted ? 0 : 1);
    const bool doubtful = guessed_ || memory_.misses() > 0;
    const CodeSite* next = code_->SiteAt(address);
    if (next == nullptr && (!doubtful || memory_.stopped()) && code_->ReadMapsForMiss()) {
      next = code_->SiteAt(address);
    }
    if (next == nullptr) return false;
    const bool is_signal = next->rule && next->rule->signal;
    if (doubtful && !interrupted && !next->ends_call && !is_signal) return false;
    stack_.frames.push_back({next, registers_.sp()});
    if (memory_.misses() == 0) stack_.copied = stack_.frames.size();
    return true;
  }

  // NOLINTBEGIN(misc-no-recursion): guesses are limited.
  void Finish() {
    while (stack_.frames.size() < kMaxWalkedFrames) {
      const std::optional<FrameRule>& rule = site().rule;
      if (!rule) {
        if (stack_.frames.size() == 1 && GuessLeaf()) return;
        if (!FollowFramePointer()) return;
      } else if (rule->outermost) {
        stack_.complete = true;
        return;
      } else if (rule->cfa_register == Registers::kRbp && !registers_.Has(Registers::kRbp)) {
        GuessFramePointer();
        return;
      } else if (!rule->Apply(&registers_, &memory_) || !Enter(rule->signal)) {
        return;
      }
    }
  }

  // Adopts the walk from `caller` if it is complete.
  bool Try(const Registers& caller, const StackMemory& memory) {
    if (guesses_ >= kMaxWalkGuesses) return false;
    ++guesses_;
    StackWalker trial = *this;
    trial.registers_ = caller;
    trial.memory_ = memory;
    trial.guessed_ = true;
    if (trial.Enter(false)) trial.Finish();
    guesses_ = trial.guesses_;
    if (!trial.stack_.complete) return false;
    *this = std::move(trial);
    return true;
  }

  // A stub without a table, such as some linkers' PLT, has pushed nothing.
  bool GuessLeaf() {
    StackMemory memory = memory_;
    Registers caller = registers_;
    caller.values[Registers::kSp] += sizeof(uint64_t);
    return caller.sp() % kCallAlignment == 0 &&
           memory.Read(registers_.sp(), &caller.values[Registers::kPc]) && Try(caller, memory);
  }

  bool TryCfa(uint64_t cfa) {
    StackMemory memory = memory_;
    Registers caller = registers_;
    caller.Set(Registers::kRbp, cfa - site().rule->cfa_offset);
    return site().rule->Apply(&caller, &memory) && Try(caller, memory);
  }

  // A blocked thread tells only sp and pc. A stack is littered with old return addresses, so one
  // counts only where the prologue puts it, or if it follows a call of this very function.
  void GuessFramePointer() {
    if (site().frame_bytes == 0) return;
    const uint64_t expected = registers_.sp() + site().frame_bytes;
    if (TryCfa(expected)) return;
    StackMemory memory = memory_;
    const uint64_t first = expected - expected % kCallAlignment + kCallAlignment;
    for (uint64_t cfa = first; cfa - first < kMaxScannedBytes; cfa += kCallAlignment) {
      uint64_t address = 0;
      if (!memory.Read(cfa - sizeof address, &address)) return;
      const CodeSite* caller = code_->SiteAt(address - 1);
      if (caller != nullptr && caller->callee == site().function && TryCfa(cfa)) return;
    }
  }
  // NOLINTEND(misc-no-recursion)

  // For code without a table, such as a JIT compiler's.
  bool FollowFramePointer() {
    const uint64_t base = registers_.values[Registers::kRbp];
    uint64_t outer_base = 0;
    uint64_t address = 0;
    if (!registers_.Has(Registers::kRbp) || base < registers_.sp() ||
        base - registers_.sp() > kMaxScannedBytes || !memory_.Read(base, &outer_base) ||
        !memory_.Read(base + sizeof base, &address)) {
      return false;
    }
    registers_ = {};
    registers_.Set(Registers::kRbp, outer_base);
    registers_.Set(Registers::kSp, base + 2 * sizeof base);
    registers_.Set(Registers::kPc, address);
    guessed_ = true;
    return Enter(false);
  }

  CodeMap* code_;
  StackMemory memory_;
  Registers registers_;
  WalkedStack stack_;
  bool guessed_ = false;
  int guesses_ = 0;
};

}  // namespace

WalkedStack WalkStack(const Registers& registers, CodeMap* code, StackMemory* memory) {
  return StackWalker(registers, code, memory).Run(memory);
}

}  // namespace warpline::agent
