#include "agent/inject/x86_64/borrowed_thread.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstddef>

#include "agent/cpu/native/process_files.h"
#include "agent/inject/x86_64/signal_frame.h"
#include "agent/inject/x86_64/stub.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr uint64_t kDirectionFlag = 1 << 10;
constexpr uint64_t kAlignmentCheckFlag = 1 << 18;
// For giving the thread back, however little of the timeout is left.
constexpr int64_t kGiveBackNs = 2 * kSecond;

// A fault that is blocked would reset its handler. glibc's setuid signals every thread with 33, and
// waits for them while holding a lock that pthread_create needs.
constexpr uint64_t kNeverBlocked = SignalBit(SIGSEGV) | SignalBit(SIGBUS) | SignalBit(SIGILL) |
                                   SignalBit(SIGFPE) | SignalBit(SIGTRAP) | SignalBit(SIGSYS) |
                                   SignalBit(33);

}  // namespace

BorrowedThread::BorrowedThread(StoppedThread stopped, const Glibc& glibc, int64_t deadline_ns)
    : tracee_(stopped.tracee),
      call_(stopped.call),
      mask_in_call_(stopped.mask_in_call),
      glibc_(glibc),
      deadline_ns_(deadline_ns),
      registers_(call_.registers()) {}

// Whichever step fails, the thread is dead or finishes by itself.
BorrowedThread::~BorrowedThread() {
  deadline_ns_ = MonotonicNs() + kGiveBackNs;
  if (phase_ == Phase::kUntouched) tracee_.Detach().Ignore();
  if (phase_ == Phase::kInStub) RemoveStub().Ignore();
  if (phase_ == Phase::kWithoutStub) Restore().Ignore();
}

Status BorrowedThread::Begin() {
  ASSIGN_OR_RETURN(vector_state_, tracee_.GetVectorState());
  ASSIGN_OR_RETURN(signal_mask_, tracee_.GetSignalMask());
  RETURN_IF_ERROR(WriteFrame());
  RETURN_IF_ERROR(MapStub());
  return SaveThreadLocals();
}

// All lies above the stack pointer of the calls, where a signal handler cannot overwrite it.
Status BorrowedThread::WriteFrame() {
  uint64_t top = call_.registers().rsp - kStackRedZone;
  const auto reserve = [&](uint64_t bytes) { return top = (top - bytes) & ~uint64_t{63}; };

  const std::string vectors = FrameVectorState(vector_state_);
  const uint64_t vectors_address = reserve(vectors.size() + sizeof(uint64_t));
  RETURN_IF_ERROR(tracee_.Write(vectors_address, vectors));
  text_ = reserve(PATH_MAX);
  data_ = reserve(sizeof(StubData));
  const StubData::Saved nothing = {0, data_ + offsetof(StubData, result)};
  RETURN_IF_ERROR(tracee_.WriteValue(
      data_, StubData{.munmap = glibc_.munmap, .error_number = nothing, .loader_error = nothing}));
  const std::string context = FrameContext(call_.ForRepeat(), signal_mask_, vectors_address);
  RETURN_IF_ERROR(tracee_.Write(reserve(context.size()), context));
  return_slot_ = top - sizeof(uint64_t);
  return tracee_.WriteValue(return_slot_, glibc_.restorer);
}

// With rax at 0, the kernel sees no call to restart.
user_regs_struct BorrowedThread::RegistersFor(uint64_t pc, uint64_t sp,
                                              const Arguments& arguments) const {
  user_regs_struct registers = registers_;
  std::tie(registers.rdi, registers.rsi, registers.rdx, registers.rcx, registers.r8, registers.r9) =
      std::tuple_cat(arguments);
  registers.rip = pc;
  registers.rsp = sp;
  registers.rax = 0;
  registers.rbp = 0;
  registers.rbx = data_;
  registers.r14 = files_.size();
  registers.eflags &= ~(kDirectionFlag | kAlignmentCheckFlag);
  return registers;
}

// libc's mmap is entered to return into rt_sigreturn, and is caught before it can touch errno.
Status BorrowedThread::MapStub() {
  // Registers first: if the tracer dies in between, the frame still brings back the mask.
  RETURN_IF_ERROR(tracee_.SetRegisters(RegistersFor(
      glibc_.mmap, return_slot_,
      {0, kStubMappingBytes, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, ~uint64_t{0}})));
  phase_ = Phase::kWithoutStub;
  RETURN_IF_ERROR(tracee_.SetSignalMask(~kNeverBlocked));
  // This is brief, and to leave in the middle would leak the page.
  const int64_t deadline_ns = std::exchange(deadline_ns_, MonotonicNs() + kGiveBackNs);
  const Result<user_regs_struct> mapped = RunUntil(SYS_mmap, 0);
  deadline_ns_ = deadline_ns;
  RETURN_IF_ERROR(mapped.status());
  if (const auto result = static_cast<int64_t>(mapped->rax); result < 0) {
    errno = static_cast<int>(-result);
    return ErrnoError("it could not map a page of code");
  }
  stub_ = mapped->rax;
  RETURN_IF_ERROR(tracee_.Write(stub_, StubCode()));
  phase_ = Phase::kInStub;
  return tracee_.SetRegisters(
      RegistersFor(stub_ + StubEndingOffset(), return_slot_ - sizeof(uint64_t), {}));
}

// The thread may be between a failed call and its look at errno or dlerror. Hiding dlerror's state
// from dlopen also keeps a text that the thread still holds from being freed.
Status BorrowedThread::SaveThreadLocals() {
  const auto save = [&](size_t field, uint64_t address) -> Status {
    StubData::Saved saved = {0, address};
    if (!ReadProcessMemory(tid(), address, &saved.value, sizeof saved.value)) {
      return {Code::kFailedPrecondition, "its thread has no errno"};
    }
    return tracee_.WriteValue(data_ + field, saved);
  };
  ASSIGN_OR_RETURN(const uint64_t error, Call("__errno_location", glibc_.errno_location, {}));
  RETURN_IF_ERROR(save(offsetof(StubData, error_number), error));
  if (!glibc_.dlerror_state_offset) return {};
  const uint64_t state = error + *glibc_.dlerror_state_offset;
  RETURN_IF_ERROR(save(offsetof(StubData, loader_error), state));
  return tracee_.WriteValue(state, uint64_t{0});
}

Result<user_regs_struct> BorrowedThread::RunUntil(uint64_t number, uint64_t pc) {
  const Phase stopped = std::exchange(phase_, Phase::kLeft);
  RETURN_IF_ERROR(tracee_.RunToSyscall());
  while (true) {
    ASSIGN_OR_RETURN(const Tracee::Stop stop, tracee_.Wait(deadline_ns_));
    ASSIGN_OR_RETURN(registers_, tracee_.GetRegisters());
    if (stop.kind == Tracee::Stop::Kind::kSignal && tracee_.HasFaulted(stop.signal)) {
      phase_ = stopped;
      return Error(Code::kInternal, "it raised {}", SignalName(stop.signal));
    }
    if (stop.kind == Tracee::Stop::Kind::kSyscall) {
      if (SpoilsRestartBlock(registers_)) restart_block_intact_ = false;
      const bool entering = static_cast<int64_t>(registers_.rax) == -ENOSYS;
      if (!entering && registers_.orig_rax == number && (pc == 0 || registers_.rip == pc)) {
        phase_ = stopped;
        return registers_;
      }
    }
    // A call that never ends may still stop all the time.
    if (MonotonicNs() > deadline_ns_) return Status(Code::kDeadlineExceeded, "the time ran out");
    RETURN_IF_ERROR(stop.kind == Tracee::Stop::Kind::kGroup ? tracee_.Listen()
                                                            : tracee_.RunToSyscall(stop.signal));
  }
}

Result<uint64_t> BorrowedThread::CallStub(std::string_view name, uint64_t function,
                                          const Arguments& arguments, uint64_t result,
                                          size_t closing) {
  if (phase_ != Phase::kInStub) return Status(Code::kAborted, "the thread is no longer borrowed");
  if (MonotonicNs() > deadline_ns_) {
    return Error(Code::kDeadlineExceeded, "the time ran out before {}", name);
  }
  user_regs_struct registers = RegistersFor(stub_, return_slot_ - sizeof(uint64_t), arguments);
  registers.r10 = function;
  registers.r13 = result;
  registers.r14 = closing;
  RETURN_IF_ERROR(tracee_.SetRegisters(registers));
  const Status ran = RunUntil(SYS_getpid, stub_ + StubEndingOffset()).status();
  if (ran.code() == Code::kDeadlineExceeded) {
    return Error(ran.code(), "{} did not return in time; its thread {} goes on when it does", name,
                 tid());
  }
  RETURN_IF_ERROR(ran.In(Format("in {}", name)));
  uint64_t value = 0;
  if (!ReadProcessMemory(tid(), result, &value, sizeof value)) {
    return Status(Code::kAborted, "it exited");
  }
  return value;
}

Result<uint64_t> BorrowedThread::Call(std::string_view name, uint64_t function,
                                      const Arguments& arguments) {
  return CallStub(name, function, arguments, data_ + offsetof(StubData, result), files_.size());
}

Result<uint64_t> BorrowedThread::PlaceText(std::string_view text) {
  if (text.size() >= PATH_MAX) return Status(Code::kInvalidArgument, "a name is too long");
  RETURN_IF_ERROR(tracee_.Write(text_, std::string(text) + '\0'));
  return text_;
}

Result<int> BorrowedThread::MakeFile(std::string_view name) {
  ASSIGN_OR_RETURN(const uint64_t text, PlaceText(name));
  const uint64_t slot = data_ + offsetof(StubData, files) + files_.size() * sizeof(int64_t);
  ASSIGN_OR_RETURN(
      const uint64_t result,
      CallStub("memfd_create", glibc_.syscall,
               {SYS_memfd_create, text, MFD_CLOEXEC | MFD_ALLOW_SEALING}, slot, files_.size() + 1));
  if (result > INT_MAX) {
    return Status(Code::kResourceExhausted,
                  "it could not make a memfd: it has too many open files, or a seccomp filter "
                  "forbids it");
  }
  return files_.emplace_back(static_cast<int>(result));
}

Status BorrowedThread::CloseLastFile() {
  RETURN_IF_ERROR(CallStub("close", glibc_.syscall,
                           {SYS_close, static_cast<uint64_t>(files_.back())},
                           data_ + offsetof(StubData, result), files_.size() - 1)
                      .status());
  files_.pop_back();
  return {};
}

Result<int> BorrowedThread::CallWithFiles(std::string_view name, uint64_t function) {
  Arguments arguments;
  arguments.fill(~uint64_t{0});
  std::copy(files_.begin(), files_.end(), arguments.begin());
  const Result<uint64_t> result =
      CallStub(name, function, arguments, data_ + offsetof(StubData, result), 0);
  // Unless the time ran out beforehand they are the function's, and may be closed already.
  if (result.status().code() != Code::kDeadlineExceeded) files_.clear();
  RETURN_IF_ERROR(result.status());
  return static_cast<int>(*result);
}

Status BorrowedThread::RemoveStub() {
  RETURN_IF_ERROR(tracee_.SetRegisters(
      RegistersFor(stub_ + StubEndingOffset(), return_slot_ - sizeof(uint64_t), {})));
  RETURN_IF_ERROR(RunUntil(SYS_munmap, 0).status());
  phase_ = Phase::kWithoutStub;
  return {};
}

// rt_sigreturn would do, but it discards the restart block, and lets a signal that came meanwhile
// pass without interrupting the call that was waiting for it.
Status BorrowedThread::Restore() {
  // Only from a stop inside its signal handling does the kernel restart a call.
  RETURN_IF_ERROR(
      tracee_.SetRegisters(RegistersFor(glibc_.restorer, return_slot_ + sizeof(uint64_t), {})));
  RETURN_IF_ERROR(tracee_.Interrupt());
  RETURN_IF_ERROR(tracee_.RunToSyscall());
  ASSIGN_OR_RETURN(const Tracee::Stop stop, tracee_.Wait(deadline_ns_));
  if (stop.kind == Tracee::Stop::Kind::kSyscall) return tracee_.Detach();
  RETURN_IF_ERROR(tracee_.SetVectorState(vector_state_));
  RETURN_IF_ERROR(tracee_.SetSignalMask(signal_mask_));
  // A signal that only the call blocks can now be handled, and must not interrupt it.
  const bool call_blocks_more = (mask_in_call_ & ~signal_mask_) != 0;
  RETURN_IF_ERROR(tracee_.SetRegisters(call_blocks_more ? call_.ForRepeat()
                                                        : call_.ForRestart(restart_block_intact_)));
  return tracee_.Detach(stop.signal);
}

}  // namespace warpline::agent
