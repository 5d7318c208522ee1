#include "agent/collector/stack_capture.h"

#include <link.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <algorithm>
#include <bit>

#include "agent/collector/guest.h"
#include "agent/collector/hash.h"
#include "agent/cpu/python/walker.h"

#ifdef __x86_64__

// The loader's note of where the first thread's frames end.
extern "C" char* main_stack_end __asm__("__libc_stack_end");

namespace warpline::collector {
namespace {

// Stacks are compared in runs of this size.
constexpr size_t kRunBytes = 128;
// An agent that had to drop a stack catches up with the next whole one.
constexpr uint32_t kWholeStackPeriod = 128;
// The kernel maps nothing else this close to the first thread's stack.
constexpr uintptr_t kMainStackReach = uintptr_t{8} << 20;
constexpr int64_t kLongestExitWaitNs = kSecond;

constinit cpython::Walker python_walker;
std::atomic<bool> python_found;
std::atomic<bool> sent_a_stack;
pid_t prepared_pid;
uint64_t loads_when_prepared;

// Not memcpy, in which a sanitizer would object to the padding between locals.
void CopyBytes(char* to, uintptr_t from, size_t bytes) {
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

// Copies to the end of `copy`. Empty if the system refuses.
std::string_view CopyStack(uintptr_t sp, StackBuffers::Copy* copy) {
  char* const copy_end = copy->data() + copy->size();
  if (const uintptr_t depth = reinterpret_cast<uintptr_t>(main_stack_end) - sp;
      depth < kMainStackReach) {
    const size_t bytes = std::min(depth, copy->size());
    CopyBytes(copy_end - bytes, sp, bytes);
    return {copy_end - bytes, bytes};
  }
  // A thread's stack ends at its descriptor, but a coroutine's or a signal handler's may end
  // anywhere. The kernel stops at the first page that it cannot read.
  const size_t bytes = std::min<uintptr_t>(pthread_self() - sp, copy->size());
  const iovec to = {copy_end - bytes, bytes};
  const iovec from = {reinterpret_cast<void*>(sp), bytes};  // NOLINT(performance-no-int-to-ptr)
  const int64_t read = syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0);
  if (read <= 0) return {};
  std::memmove(copy_end - read, to.iov_base, read);
  return {copy_end - read, static_cast<size_t>(read)};
}

// Knows the context that the kernel saves for a handler by its code segment, and by its pointer to
// the floating-point state just above it. One that an earlier signal left behind can match too.
bool HasSignalFrame(uintptr_t sp, std::string_view stack) {
  constexpr size_t kSegments = offsetof(ucontext_t, uc_mcontext.gregs[REG_CSGSFS]);
  constexpr size_t kFloats = offsetof(ucontext_t, uc_mcontext.fpregs);
  constexpr uint16_t kUserCodeSegment = 0x33;
  for (size_t at = 0; at + kFloats + sizeof sp <= stack.size(); at += sizeof sp) {
    const char* context = stack.data() + at;
    if (cpython::Field<uint16_t>(context, kSegments) == kUserCodeSegment &&
        cpython::Field(context, kFloats) - (sp + at) < 4096) {
      return true;
    }
  }
  return false;
}

// Both are counted from their ends, where a thread's stack stays the same.
bool WriteChanges(BlockWriter* writer, std::string_view stack, std::string_view known) {
  const auto changed = [&](size_t depth) {
    const size_t top = depth + kRunBytes;
    return top > std::min(stack.size(), known.size()) ||
           std::memcmp(stack.end() - top, known.end() - top, kRunBytes) != 0;
  };
  for (size_t from = 0; from < stack.size();) {
    size_t to = from;
    while (to < stack.size() && to - from < wire::kMaxTextBytes && changed(to)) to += kRunBytes;
    to = std::min(to, stack.size());
    if (to > from && !writer->Write(wire::StackBytes{.depth = static_cast<uint32_t>(to)},
                                    {stack.end() - to, to - from})) {
      return false;
    }
    from = std::max(to, from + kRunBytes);
  }
  return true;
}

bool WriteCopy(BlockWriter* writer, StackBuffers* buffers, wire::Stack record,
               bool maybe_in_handler) {
  record.sequence = ++buffers->sequence;
  const uint32_t generation = session_generation.load();
  const bool whole = buffers->sent_bytes == 0 || record.sequence % kWholeStackPeriod == 0 ||
                     buffers->generation != generation;
  const size_t known_bytes = whole ? 0 : buffers->sent_bytes;
  buffers->generation = generation;
  buffers->sent_bytes = 0;

  const std::string_view stack = CopyStack(record.sp, &buffers->copies[record.sequence % 2]);
  if (stack.empty()) {
    writer->Count(wire::kLossStackUnreadable);
    return false;
  }
  std::string_view python;
  // A handler may have interrupted the interpreter while it linked a frame.
  if (python_found && !(maybe_in_handler && HasSignalFrame(record.sp, stack))) {
    python = {buffers->python.data(),
              python_walker.Capture(buffers->python.data(), buffers->python.size())};
  }
  const uint64_t python_hash = HashText(python);
  record.bytes = static_cast<uint32_t>(stack.size());
  record.whole = whole ? 1 : 0;
  record.same_python = !whole && python_hash == buffers->sent_python_hash ? 1 : 0;
  const StackBuffers::Copy& last = buffers->copies[(record.sequence + 1) % 2];
  if (!WriteChanges(writer, stack, {last.end() - known_bytes, known_bytes}) ||
      !writer->Write(record, record.same_python != 0 ? std::string_view() : python)) {
    writer->Count(wire::kLossStack);
    return false;
  }
  buffers->sent_bytes = stack.size();
  buffers->sent_python_hash = python_hash;
  return true;
}

// Stacks are large, and must not crowd out the events that they only explain.
bool HasRoomForStacks(const wire::Control& control) {
  size_t claimed = 0;
  for (const std::atomic<uint64_t>& word : control.claimed) {
    const uint64_t bits = word.load(std::memory_order_relaxed);
    if (bits != 0) claimed += std::popcount(bits);
  }
  return claimed < wire::kBlockCount / 2;
}

uint64_t CountLibraryLoads() {
  uint64_t loads = 0;
  const auto first = [](dl_phdr_info* library, size_t /*size*/, void* out) {
    *static_cast<uint64_t*>(out) = library->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(first, &loads);
  return loads;
}

// The agent learns of libraries that were loaded after it connected only while the process lives.
__attribute__((destructor)) void LetAgentReadMaps() {
  if (!sent_a_stack || getpid() != prepared_pid || CountLibraryLoads() == loads_when_prepared) {
    return;
  }
  const KeepErrno keep_errno;
  wire::SharedMemory* memory = Connect();
  if (memory == nullptr) return;
  std::atomic<wire::ExitState>& state = memory->control.exit_state;
  wire::ExitState running = wire::ExitState::kRunning;
  state.compare_exchange_strong(running, wire::ExitState::kWaiting);
  const int64_t deadline = MonotonicNs() + kLongestExitWaitNs;
  while (state == wire::ExitState::kWaiting && MonotonicNs() < deadline) SleepNs(kMillisecond / 2);
}

}  // namespace

void PrepareStacks() {
  const wire::SharedMemory* memory = Connect();
  if (memory == nullptr || !memory->control.options.stacks) return;
  if (prepared_pid != getpid()) {
    prepared_pid = getpid();
    loads_when_prepared = CountLibraryLoads();
  }
  if (python_found) return;
  const bool runs_python = dlsym(RTLD_DEFAULT, "Py_GetVersion") != nullptr;
  python_found = python_walker.Find();
  if (runs_python && !python_found) {
    WriteNote(
        "The stacks of calls have no Python frames: Warpline reads those of CPython 3.10 to 3.13, "
        "built with the GIL.");
  }
}

// Its frame is the innermost, and stays as it is while the stack is copied.
__attribute__((noinline)) bool WriteStack(ThreadState* thread, bool maybe_in_handler) {
  const wire::Control& control = thread->writer.memory()->control;
  if (!control.options.stacks) return false;
  if (thread->stacks == nullptr) {
    thread->stacks = static_cast<StackBuffers*>(MapPages(sizeof(StackBuffers)));
  }
  if (thread->stacks == nullptr || !HasRoomForStacks(control)) {
    thread->writer.Count(wire::kLossStack);
    return false;
  }
  wire::Stack record{};
  __asm__ volatile(
      "mov %%rbx, (%2); mov %%rbp, 8(%2); mov %%r12, 16(%2); mov %%r13, 24(%2);"
      "mov %%r14, 32(%2); mov %%r15, 40(%2); mov %%rsp, %0; lea (%%rip), %1"
      : "=&a"(record.sp), "=&c"(record.pc)
      : "d"(record.saved_registers.data())
      : "memory");
  sent_a_stack.store(true, std::memory_order_relaxed);
  return WriteCopy(&thread->writer, thread->stacks, record, maybe_in_handler);
}

}  // namespace warpline::collector

#else

namespace warpline::collector {

// The agent asks for no stacks where it cannot unwind them.
void PrepareStacks() {}
bool WriteStack(ThreadState* /*thread*/, bool /*maybe_in_handler*/) { return false; }

}  // namespace warpline::collector

#endif
