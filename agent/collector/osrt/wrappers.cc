// Stands in for the C library's blocking calls, and times them.
//
// Each of these calls takes and returns only integers and pointers, which the 64-bit ABIs pass in
// the same registers whatever their types, also to open, fcntl and ioctl. So one signature serves
// all. A wrapper holds no state and nothing to destroy while its call runs, so a cancellation or a
// longjmp passes through it.

#include <pthread.h>
#include <semaphore.h>

#include <cerrno>

#include "agent/collector/osrt/next_symbol.h"
#include "agent/collector/osrt/os_calls.h"
#include "common/clock.h"

namespace warpline::collector {
namespace {

using Word = void*;
static_assert(sizeof(Word) == 8);
using AnyFunction = intptr_t (*)(Word, ...);

struct Wrapped {
  const char* symbol;
  // In reports, where open64 and __open_2 are both open.
  const char* name;
  std::atomic<AnyFunction> next;
};

// For a program that finds here, by dlsym, a call that is newer than its C library.
intptr_t AbsentCall(Word /*first*/, ...) {
  errno = ENOSYS;
  return -1;
}

AnyFunction NextOf(Wrapped* call) {
  AnyFunction next = call->next.load(std::memory_order_relaxed);
  if (next != nullptr) [[likely]] {
    return next;
  }
  next = reinterpret_cast<AnyFunction>(FindNextSymbol(call->symbol));
  if (next == nullptr) next = AbsentCall;
  call->next.store(next, std::memory_order_relaxed);
  return next;
}

// Inlined, so that a sampled stack has one frame for the wrapper even if the library is stripped.
template <typename... Words>
__attribute__((always_inline)) inline intptr_t TimeCall(Wrapped* call, const void* caller,
                                                        Words... arguments) {
  const AnyFunction next = NextOf(call);
  const int64_t threshold_ns = os_call_threshold_ns.load(std::memory_order_relaxed);
  if (threshold_ns <= 0) return next(arguments...);
  const int64_t start_ns = MonotonicNs();
  const intptr_t result = next(arguments...);
  const int64_t end_ns = MonotonicNs();
  if (end_ns - start_ns >= threshold_ns) WriteOsCall(call->name, start_ns, end_ns, caller);
  return result;
}

// ---- Locks that are free are taken without reading the clock. These look at glibc's fields, and
// a wrong guess costs only a missed or a needless timing.

bool MayBlock(Word /*object*/) { return false; }

uint32_t Peek(const void* field) {
  return __atomic_load_n(static_cast<const uint32_t*>(field), __ATOMIC_RELAXED);
}

bool IsMutexFree(Word mutex) {
  return Peek(&static_cast<pthread_mutex_t*>(mutex)->__data.__lock) == 0;
}

// Bit 0 is the phase, bit 1 a writer, and the rest count readers.
uint32_t HoldersOf(Word lock) {
  return Peek(&static_cast<pthread_rwlock_t*>(lock)->__data.__readers);
}
bool IsFreeToRead(Word lock) { return (HoldersOf(lock) & 2) == 0; }
bool IsFreeToWrite(Word lock) { return HoldersOf(lock) <= 1; }
bool IsPosted(Word semaphore) { return Peek(semaphore) != 0; }

// Trying first leaves no moment in which another thread could take the mutex unnoticed. Robust and
// priority mutexes are not tried, because a failed try can change them.
bool TookMutex(Word word) {
  constexpr uint32_t kRobustOrPriority = 16 | 32 | 64;
  auto* mutex = static_cast<pthread_mutex_t*>(word);
  return (Peek(&mutex->__data.__kind) & kRobustOrPriority) == 0 &&
         pthread_mutex_trylock(mutex) == 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses,bugprone-reserved-identifier)

// The label gives it the symbol without clashing with the declaration in libc's headers.
#define WL_EXPORT(symbol, ...)                                                                \
  __attribute__((visibility("default"))) intptr_t Wrap##symbol(__VA_ARGS__) __asm__(#symbol); \
  intptr_t Wrap##symbol(__VA_ARGS__)

#define WL_WRAP_UNLESS(is_free, symbol, name)                              \
  WL_EXPORT(symbol, Word a, Word b, Word c, Word d, Word e, Word f) {      \
    static constinit Wrapped call = {#symbol, #name};                      \
    if (is_free(a)) return NextOf(&call)(a, b, c, d, e, f);                \
    return TimeCall(&call, __builtin_return_address(0), a, b, c, d, e, f); \
  }
#define WL_WRAP_AS(symbol, name) WL_WRAP_UNLESS(MayBlock, symbol, name)
#define WL_WRAP(name) WL_WRAP_AS(name, name)
#define WL_WRAP_64(name) WL_WRAP(name) WL_WRAP_AS(name##64, name)
#define WL_WRAP_CHK(name) WL_WRAP(name) WL_WRAP_AS(__##name##_chk, name)
#define WL_WRAP_LOCK(is_free, name) WL_WRAP_UNLESS(is_free, name, name)

// clang-format off

// Files
WL_WRAP_CHK(read) WL_WRAP(readv) WL_WRAP_64(preadv) WL_WRAP(preadv2) WL_WRAP_AS(preadv64v2, preadv2)
WL_WRAP_CHK(pread) WL_WRAP_AS(pread64, pread) WL_WRAP_AS(__pread64_chk, pread)
WL_WRAP(write) WL_WRAP(writev) WL_WRAP_64(pwrite) WL_WRAP_64(pwritev) WL_WRAP(pwritev2)
WL_WRAP_AS(pwritev64v2, pwritev2) WL_WRAP_64(sendfile) WL_WRAP(splice) WL_WRAP(copy_file_range)
WL_WRAP_64(open) WL_WRAP_AS(__open_2, open) WL_WRAP_AS(__open64_2, open) WL_WRAP_64(creat)
WL_WRAP_64(openat) WL_WRAP_AS(__openat_2, openat) WL_WRAP_AS(__openat64_2, openat) WL_WRAP(close)
WL_WRAP(fsync) WL_WRAP(fdatasync) WL_WRAP(msync) WL_WRAP(sync) WL_WRAP(syncfs)
WL_WRAP(ioctl) WL_WRAP_64(fcntl) WL_WRAP(flock) WL_WRAP_64(lockf)

// Streams. Those that move one character cost less than reading the clock.
WL_WRAP_64(fopen) WL_WRAP(fclose) WL_WRAP(fflush) WL_WRAP(getline) WL_WRAP(getdelim)
WL_WRAP_AS(__getdelim, getdelim) WL_WRAP_CHK(fread) WL_WRAP_CHK(fgets) WL_WRAP(fwrite)
WL_WRAP(fputs) WL_WRAP(puts) WL_WRAP_CHK(fread_unlocked) WL_WRAP(fwrite_unlocked)

// Sockets
WL_WRAP(accept) WL_WRAP(accept4) WL_WRAP(connect) WL_WRAP(getaddrinfo)
WL_WRAP_CHK(recv) WL_WRAP(recvfrom) WL_WRAP(recvmsg) WL_WRAP(recvmmsg)
WL_WRAP(send) WL_WRAP(sendto) WL_WRAP(sendmsg) WL_WRAP(sendmmsg)

// Polls and sleeps
WL_WRAP_CHK(poll) WL_WRAP_CHK(ppoll) WL_WRAP(select) WL_WRAP(pselect) WL_WRAP(epoll_wait)
WL_WRAP(epoll_pwait) WL_WRAP(sleep) WL_WRAP(usleep) WL_WRAP(nanosleep) WL_WRAP(clock_nanosleep)
WL_WRAP(pause) WL_WRAP(sigsuspend) WL_WRAP(sigwait) WL_WRAP(sigwaitinfo) WL_WRAP(sigtimedwait)

// Threads and processes. exports.map gives the first two their version.
WL_WRAP(pthread_cond_wait) WL_WRAP(pthread_cond_timedwait) WL_WRAP(pthread_cond_clockwait)
WL_WRAP(pthread_barrier_wait) WL_WRAP(pthread_join) WL_WRAP(pthread_timedjoin_np)
WL_WRAP(wait) WL_WRAP(waitpid) WL_WRAP(waitid) WL_WRAP(wait3) WL_WRAP(wait4) WL_WRAP(system)
WL_WRAP(pclose)

// Locks
WL_WRAP_LOCK(IsMutexFree, pthread_mutex_timedlock)
WL_WRAP_LOCK(IsMutexFree, pthread_mutex_clocklock)
WL_WRAP_LOCK(IsFreeToRead, pthread_rwlock_rdlock)
WL_WRAP_LOCK(IsFreeToRead, pthread_rwlock_timedrdlock)
WL_WRAP_LOCK(IsFreeToWrite, pthread_rwlock_wrlock)
WL_WRAP_LOCK(IsFreeToWrite, pthread_rwlock_timedwrlock)
WL_WRAP_LOCK(IsPosted, sem_wait)
WL_WRAP_LOCK(IsPosted, sem_timedwait)
WL_WRAP_LOCK(IsPosted, sem_clockwait)

WL_EXPORT(pthread_mutex_lock, Word mutex) {
  static constinit Wrapped call = {"pthread_mutex_lock", "pthread_mutex_lock"};
  return TookMutex(mutex) ? 0 : TimeCall(&call, __builtin_return_address(0), mutex);
}

// The only one with a seventh argument.
WL_EXPORT(__recvfrom_chk, Word a, Word b, Word c, Word d, Word e, Word f, Word g) {
  static constinit Wrapped call = {"__recvfrom_chk", "recvfrom"};
  return TimeCall(&call, __builtin_return_address(0), a, b, c, d, e, f, g);
}

// clang-format on
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses,bugprone-reserved-identifier)

}  // namespace warpline::collector
