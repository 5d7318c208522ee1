#include "agent/inject/x86_64/safe_point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "agent/cpu/native/maps.h"
#include "agent/cpu/native/process_files.h"
#include "agent/cpu/native/stack_walk.h"
#include "agent/inject/check.h"
#include "common/file.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

// libc's locks are many and its inner functions have no names, so this lists what a program may
// have called without one being held: waits, and a few functions that a busy loop is often in.
constexpr std::string_view kLockFreeCalls =
    " accept accept4 clock_gettime clock_nanosleep epoll_pwait epoll_pwait2 epoll_wait"
    " eventfd_read flock gettimeofday libc_pause libc_read msgrcv nanosleep pause poll poll_chk"
    " ppoll ppoll_chk pselect pthread_barrier_wait pthread_clockjoin_np pthread_cond_clockwait"
    " pthread_cond_timedwait pthread_cond_wait pthread_join pthread_timedjoin_ex"
    " pthread_timedjoin_np read read_chk readv recv recv_chk recvfrom recvmsg sched_yield select"
    " sem_clockwait sem_timedwait sem_wait semop semtimedop sigsuspend sigtimedwait sigwait"
    " sigwaitinfo sleep syscall time usleep wait wait3 wait4 waitid waitpid ";

// An allocator that is linked into the program shows only by these.
constexpr std::array<std::string_view, 7> kAllocatorFunctions = {
    "malloc", "calloc", "realloc", "free", "memalign", "posix_memalign", "aligned_alloc"};
constexpr std::array<std::string_view, 9> kAllocatorPrefixes = {
    "je_", "_rjem_", "tc_",          "tcmalloc::",     "TCMalloc",
    "mi_", "_mi_",   "operator new", "operator delete"};
constexpr std::array<std::string_view, 7> kAllocatorFiles = {
    "libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc", "libasan", "libtsan", "libhoard"};

// Between a thread's entry and the program's function: clone and start_thread, or
// __libc_start_main and its helper. More means exit handlers or thread-local destructors.
constexpr size_t kMaxStartFrames = 2;
constexpr uint64_t kMaxHiddenStackBytes = uint64_t{8} << 20;

using FrameSpan = std::span<const WalkedFrame>;

const Frame& FunctionOf(const WalkedFrame& frame) { return *frame.site->frames.back(); }

template <size_t kCount>
bool StartsWithAny(std::string_view text, const std::array<std::string_view, kCount>& prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return text.starts_with(prefix); });
}

// A library that was loaded from a memfd is "/memfd:NAME".
bool IsFromFile(const Frame& frame, std::string_view prefix) {
  const std::string file = BaseName(frame.module);
  return file.starts_with(prefix) || file.starts_with("memfd:" + std::string(prefix));
}

bool IsLibcFrame(const WalkedFrame& frame) {
  const std::string& module = FunctionOf(frame).module;
  return IsLibrary(module, "libc") || IsLibrary(module, "libpthread") ||
         IsLibrary(module, "libdl") || IsLibrary(module, "librt") || module == "[vdso]";
}

bool IsLockingFile(std::string_view path) {
  return IsLoader(path) || StartsWithAny(path.substr(path.rfind('/') + 1), kAllocatorFiles);
}

bool IsLockingFrame(const Frame& frame) {
  return IsLockingFile(frame.module) || StartsWithAny(frame.name, kAllocatorPrefixes) ||
         std::count(kAllocatorFunctions.begin(), kAllocatorFunctions.end(), frame.name) > 0;
}

// `entry` is the function of libc that the program called.
bool IsLockFreeCall(const Frame& entry, const BlockedCall& call) {
  const std::string name =
      entry.name.substr(std::min(entry.name.find_first_not_of('_'), entry.name.size()));
  if (kLockFreeCalls.find(" " + name + " ") != std::string_view::npos) return true;
  // sem_wait and pthread_join jump to inner functions. libc's own locks never wait like them.
  const bool inner = name != entry.name || name.find('+') != std::string::npos;
  return inner && (call.number == SYS_futex || call.number == SYS_restart_syscall) &&
         (static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

// Drops the thread's entry and libc's frames that start it. The main thread's is in the program or
// the loader, and the others' in libc.
FrameSpan WithoutStart(FrameSpan frames) {
  if (!IsLibcFrame(frames.back())) frames = frames.first(frames.size() - 1);
  for (size_t i = 0; i < kMaxStartFrames && !frames.empty() && IsLibcFrame(frames.back()); ++i) {
    frames = frames.first(frames.size() - 1);
  }
  return frames;
}

// The outermost frame that may hold a lock, or null.
const Frame* FindLockHolder(FrameSpan frames, const BlockedCall& call) {
  const size_t in_libc =
      std::find_if_not(frames.begin(), frames.end(), IsLibcFrame) - frames.begin();
  if (in_libc == frames.size()) return &FunctionOf(frames.back());
  // The preloaded collector wraps the program's waits, and holds nothing while they last.
  size_t wrapped = in_libc;
  while (call.number >= 0 && in_libc > 0 && wrapped + 1 < frames.size() &&
         IsFromFile(FunctionOf(frames[wrapped]), "libwarpline_osrt")) {
    ++wrapped;
  }
  // libc further out has called back: a signal, exit or fork handler, dl_iterate_phdr and so on.
  for (size_t i = frames.size(); i-- > wrapped;) {
    const Frame& function = FunctionOf(frames[i]);
    if (IsLibcFrame(frames[i]) || IsLockingFrame(function) ||
        IsFromFile(function, "libwarpline_") ||
        (frames[i].site->rule && frames[i].site->rule->signal)) {
      return &function;
    }
  }
  if (in_libc == 0) return nullptr;
  const Frame& entry = FunctionOf(frames[in_libc - 1]);
  return IsLockFreeCall(entry, call) ? nullptr : &entry;
}

// Names come from the process's files.
std::string PrintableName(const Frame& frame) {
  std::string name = ToUtf8(frame.name.substr(0, 80));
  std::erase_if(name, [](unsigned char c) { return c < ' '; });
  return name;
}

}  // namespace

StackVerdict JudgeStack(const Registers& registers, const BlockedCall& call, CodeMap* code) {
  StackMemory memory(code->pid(), registers.sp(), {}, true);
  const WalkedStack stack = WalkStack(registers, code, &memory);
  StackVerdict verdict = {.complete = stack.complete, .last_sp = stack.frames.back().sp};
  const auto object = [&](Fitness fitness, std::string objection) {
    verdict.fitness = fitness;
    verdict.objection = std::move(objection);
    return verdict;
  };
  const FrameSpan frames = stack.complete ? WithoutStart(stack.frames) : stack.frames;
  if (frames.empty()) return object(Fitness::kUnfit, "starting or ending");
  if (const Frame* holder = FindLockHolder(frames, call)) {
    const bool in_handler = std::any_of(frames.begin(), frames.end(), [](const WalkedFrame& frame) {
      return frame.site->rule && frame.site->rule->signal;
    });
    return object(Fitness::kUnfit,
                  in_handler ? "in a signal handler" : "inside " + PrintableName(*holder));
  }
  if (!stack.complete) return object(Fitness::kLastResort, "in code that cannot be unwound");
  for (const WalkedFrame& frame : frames) {
    if (IsFromFile(FunctionOf(frame), "libcuda.") || IsFromFile(FunctionOf(frame), "libcupti")) {
      return object(Fitness::kLastResort, "inside CUDA");
    }
  }
  return verdict;
}

bool MayHideLockHolder(uint64_t start, uint64_t end, uint64_t restorer, CodeMap* code) {
  start -= start % sizeof(uint64_t);
  if (end - start > kMaxHiddenStackBytes) return true;
  std::vector<uint64_t> words((end - start) / sizeof(uint64_t));
  if (!ReadProcessMemory(code->pid(), start, words.data(), words.size() * sizeof(uint64_t))) {
    return true;
  }
  std::vector<MapsEntry> locking = ReadMapsEntries(code->pid());
  std::erase_if(locking, [](const MapsEntry& entry) {
    return !entry.executable || !IsLockingFile(entry.path);
  });
  return std::any_of(words.begin(), words.end(), [&](uint64_t word) {
    const auto holds = [&](const MapsEntry& entry) { return entry.Holds(word); };
    if (std::none_of(locking.begin(), locking.end(), holds)) return word == restorer;
    const CodeSite* site = code->SiteAt(word - 1);
    return site == nullptr || site->ends_call;
  });
}

}  // namespace warpline::agent
