#include "agent/inject/x86_64/tracee.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "agent/cpu/native/process_files.h"
#include "common/clock.h"
#include "common/file.h"

namespace warpline::agent {
namespace {

// Older headers lack these.
constexpr int kGetRseqConfiguration = 0x420f;
constexpr uint64_t kShadowStackRegisterSet = 0x204;

// AMX brings it to 11 KiB.
constexpr size_t kMaxVectorStateBytes = size_t{64} << 10;
constexpr int kSyscallStopSignal = SIGTRAP | 0x80;

Status ThreadIsGone() { return {Code::kAborted, "it exited or ran another program"}; }

}  // namespace

Status Tracee::Request(int request, uint64_t address, uint64_t data) const {
  if (syscall(SYS_ptrace, request, tid_, address, data) >= 0) return {};
  return errno == ESRCH ? ThreadIsGone() : ErrnoError("ptrace failed");
}

Result<Tracee> Tracee::Seize(pid_t tid) {
  const Tracee tracee(tid);
  // Without the first option, a tracer that died at a system call's stop would leave a SIGTRAP.
  RETURN_IF_ERROR(tracee.Request(PTRACE_SEIZE, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC));
  return tracee;
}

Status Tracee::Interrupt() const { return Request(PTRACE_INTERRUPT, 0, nullptr); }
Status Tracee::RunToSyscall(int signal) const { return Request(PTRACE_SYSCALL, 0, signal); }
Status Tracee::Listen() const { return Request(PTRACE_LISTEN, 0, nullptr); }
Status Tracee::Detach(int signal) const { return Request(PTRACE_DETACH, 0, signal); }

// No descriptor reports a stop, and SIGCHLD is the whole agent's, so this polls. WNOWAIT leaves a
// signal with the thread should the tracer die now, and an exit to whoever waits for it.
Result<Tracee::Stop> Tracee::Wait(int64_t deadline_ns) const {
  siginfo_t info{};
  for (useconds_t pause = 10;; pause = std::min(pause + pause / 2, 1000U)) {
    if (waitid(P_PID, tid_, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
      return ThreadIsGone();
    }
    if (info.si_pid != 0) break;
    if (MonotonicNs() > deadline_ns) return Status(Code::kDeadlineExceeded, "the time ran out");
    usleep(pause);
  }
  const int event = info.si_status >> 8;
  if (info.si_code != CLD_TRAPPED || event == PTRACE_EVENT_EXEC) return ThreadIsGone();
  const int signal = info.si_status & 0xff;
  if (event == PTRACE_EVENT_STOP) {
    return Stop{signal == SIGTRAP ? Stop::Kind::kInterrupt : Stop::Kind::kGroup};
  }
  if (signal == kSyscallStopSignal) return Stop{Stop::Kind::kSyscall};
  return Stop{Stop::Kind::kSignal, signal};
}

Result<user_regs_struct> Tracee::GetRegisters() const {
  user_regs_struct registers{};
  RETURN_IF_ERROR(Request(PTRACE_GETREGS, 0, &registers));
  return registers;
}

Status Tracee::SetRegisters(const user_regs_struct& registers) const {
  return Request(PTRACE_SETREGS, 0, &registers);
}

Result<std::string> Tracee::GetVectorState() const {
  std::string state(kMaxVectorStateBytes, '\0');
  iovec area = {state.data(), state.size()};
  RETURN_IF_ERROR(Request(PTRACE_GETREGSET, NT_X86_XSTATE, &area).In("reading vector registers"));
  state.resize(area.iov_len);
  return state;
}

Status Tracee::SetVectorState(std::string state) const {
  iovec area = {state.data(), state.size()};
  return Request(PTRACE_SETREGSET, NT_X86_XSTATE, &area);
}

Result<uint64_t> Tracee::GetSignalMask() const {
  uint64_t mask = 0;
  RETURN_IF_ERROR(Request(PTRACE_GETSIGMASK, sizeof mask, &mask));
  return mask;
}

Status Tracee::SetSignalMask(uint64_t mask) const {
  return Request(PTRACE_SETSIGMASK, sizeof mask, &mask);
}

bool Tracee::HasFaulted(int signal) const {
  constexpr uint64_t kFaults = SignalBit(SIGSEGV) | SignalBit(SIGBUS) | SignalBit(SIGILL) |
                               SignalBit(SIGFPE) | SignalBit(SIGTRAP) | SignalBit(SIGSYS);
  siginfo_t info{};
  return (SignalBit(signal) & kFaults) != 0 && Request(PTRACE_GETSIGINFO, 0, &info).ok() &&
         info.si_code > 0;
}

bool Tracee::HasShadowStack() const {
  uint64_t pointer = 0;
  iovec area = {&pointer, sizeof pointer};
  return Request(PTRACE_GETREGSET, kShadowStackRegisterSet, &area).ok();
}

bool Tracee::IsInRestartableSequence(uint64_t pc) const {
  // The kernel's ptrace_rseq_configuration, and the starts of its rseq and rseq_cs.
  struct {
    uint64_t area;
    uint32_t size, signature, flags, padding;
  } configuration{};
  struct {
    uint64_t cpus, sequence;
  } area{};
  struct {
    uint64_t version_and_flags, start, length;
  } sequence{};
  return Request(kGetRseqConfiguration, sizeof configuration, &configuration).ok() &&
         ReadProcessMemory(tid_, configuration.area, &area, sizeof area) && area.sequence != 0 &&
         ReadProcessMemory(tid_, area.sequence, &sequence, sizeof sequence) &&
         pc - sequence.start < sequence.length;
}

Status Tracee::Write(uint64_t address, std::string_view bytes) const {
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    RETURN_IF_ERROR(Request(PTRACE_POKEDATA, address + at, word));
  }
  return {};
}

}  // namespace warpline::agent
