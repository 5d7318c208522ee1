// The system calls in which a thread may be stopped, and how each is taken up again.
#pragma once

#include <sys/user.h>

#include <cstdint>
#include <optional>

#include "agent/cpu/blocked_call.h"
#include "agent/cpu/frame.h"
#include "agent/inject/x86_64/tracee.h"

namespace warpline::agent {

// The bytes below the stack pointer that a function may use.
constexpr uint64_t kStackRedZone = 128;

// How well a thread suits being borrowed, best first.
enum class Fitness { kGood, kFair, kLastResort, kUnfit };

// kUnfit unless the call only waits. A stop would cut a write or the like short.
Fitness FitnessOfCall(const BlockedCall& call);
// The call that a stopped thread was interrupted in. Its number is -1 if there is none.
BlockedCall CallInRegisters(const user_regs_struct& registers);
// Whether a thread at this stop of a system call loses the kernel's note of how to resume a sleep.
bool SpoilsRestartBlock(const user_regs_struct& registers);

// The scheduler's view of a thread. Two readings around a stop tell how long it had slept.
struct SleepReading {
  static std::optional<SleepReading> Take(pid_t pid, pid_t tid);
  // Never too much, and 0 if it cannot be told.
  int64_t SleptUntil(const SleepReading& stopped) const;

  int64_t last_ran_ns = 0;
  int64_t migrations = 0;
  int64_t sleeps = 0;
};

// A stopped thread's registers, and those to give it back so that it goes on as if never stopped.
class InterruptedCall {
 public:
  // `place` is the code at the thread's pc. It has waited `slept_ns` in its call, or more.
  InterruptedCall(const Tracee& tracee, const user_regs_struct& registers, const Frame& place,
                  int64_t slept_ns);

  const user_regs_struct& registers() const { return registers_; }
  // False if only the kernel's restart block knows which call it was.
  bool repeatable() const { return repeatable_; }

  // For a stop inside the kernel's signal handling, which then makes the call again, or fails it
  // with EINTR if a handler runs.
  user_regs_struct ForRestart(bool restart_block_intact) const;
  // For rt_sigreturn, which restarts nothing: they point at the call's instruction.
  user_regs_struct ForRepeat() const;

 private:
  void NameRestartedCall(const Frame& place);
  void FindTimeout(int64_t slept_ns);
  // The call's number and arguments, with what is left of its timeout.
  user_regs_struct Reissued() const;

  Tracee tracee_;
  user_regs_struct registers_;
  BlockedCall call_;
  bool repeatable_ = true;
  // On the monotonic clock, if the call has a relative timeout that can be shortened.
  std::optional<int64_t> ends_ns_;
};

}  // namespace warpline::agent
