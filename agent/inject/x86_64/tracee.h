#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "common/status.h"

namespace warpline::agent {

// One thread under ptrace, for use on the thread that seized it. Nothing here leaves a trap behind,
// so the tracer may vanish at any moment. kAborted means that the thread is gone.
class Tracee {
 public:
  struct Stop {
    enum class Kind {
      // Asked for by Interrupt, or the end of a group stop.
      kInterrupt,
      // Job control has stopped the process.
      kGroup,
      // About to receive `signal`, which is lost unless it is passed on.
      kSignal,
      // Entering or leaving a system call.
      kSyscall,
    };
    Kind kind;
    int signal = 0;
  };

  // Does not stop the thread.
  static Result<Tracee> Seize(pid_t tid);
  pid_t tid() const { return tid_; }

  Status Interrupt() const;
  Result<Stop> Wait(int64_t deadline_ns) const;

  // All that follows needs the thread stopped.
  Status RunToSyscall(int signal = 0) const;
  // Leaves it in its group stop, and reports the end of that.
  Status Listen() const;
  Status Detach(int signal = 0) const;

  Result<user_regs_struct> GetRegisters() const;
  Status SetRegisters(const user_regs_struct& registers) const;
  // The XSAVE area in its standard form, as large as the kernel has it.
  Result<std::string> GetVectorState() const;
  Status SetVectorState(std::string state) const;
  // In ppoll and its like, the mask that comes back after the call.
  Result<uint64_t> GetSignalMask() const;
  Status SetSignalMask(uint64_t mask) const;
  // Whether the signal that stopped it comes from an instruction of its own.
  bool HasFaulted(int signal) const;
  bool HasShadowStack() const;
  bool IsInRestartableSequence(uint64_t pc) const;

  // Writes whole words, padded with zeros, whatever the memory's protection.
  Status Write(uint64_t address, std::string_view bytes) const;
  template <typename Words>
  Status WriteValue(uint64_t address, const Words& value) const {
    static_assert(sizeof value % sizeof(uint64_t) == 0);
    return Write(address, {reinterpret_cast<const char*>(&value), sizeof value});
  }

 private:
  explicit Tracee(pid_t tid) : tid_(tid) {}
  Status Request(int request, uint64_t address, uint64_t data) const;
  Status Request(int request, uint64_t address, const void* data) const {
    return Request(request, address, reinterpret_cast<uint64_t>(data));
  }

  pid_t tid_;
};

constexpr uint64_t SignalBit(int signal) { return uint64_t{1} << (signal - 1); }

}  // namespace warpline::agent
