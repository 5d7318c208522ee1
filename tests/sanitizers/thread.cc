// Lets ThreadSanitizer work beside Debian's gRPC and abseil, which are not instrumented.
//
// gRPC hands calls between threads under abseil's mutex and through completion queues, which are
// made of atomics that the sanitizer cannot see. The linker sends their calls here, where they are
// announced.

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <sanitizer/tsan_interface.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

// As in address.cc. Accesses inside libc's functions are ignored, because those made for gRPC would
// be seen without the lock-free queues that order them.
extern "C" const char* __tsan_default_options() {
  return "ignore_interceptors_accesses=1:log_path=" WARPLINE_LOG_PATH;
}

// A stream is destroyed when a count falls to zero, and gRPC's own code may take the last step.
extern "C" const char* __tsan_default_suppressions() {
  return "race:ServerCallbackReaderWriterImpl::CallOnDone";
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

// cmake/sanitizers.cmake reads the symbols from this file.
#define WL_WRAP(type, name, symbol, ...)               \
  type Real##name(__VA_ARGS__) asm("__real_" #symbol); \
  type name(__VA_ARGS__) asm("__wrap_" #symbol);       \
  type name(__VA_ARGS__)

namespace warpline::tsan {

using absl::CondVar;
using absl::Mutex;

WL_WRAP(void, Lock, _ZN4absl7debian35Mutex4LockEv, Mutex* mutex) {
  RealLock(mutex);
  __tsan_acquire(mutex);
}

WL_WRAP(bool, TryLock, _ZN4absl7debian35Mutex7TryLockEv, Mutex* mutex) {
  const bool locked = RealTryLock(mutex);
  if (locked) __tsan_acquire(mutex);
  return locked;
}

WL_WRAP(void, Unlock, _ZN4absl7debian35Mutex6UnlockEv, Mutex* mutex) {
  __tsan_release(mutex);
  RealUnlock(mutex);
}

// A ReleasableMutexLock is a pointer to its mutex.
WL_WRAP(void, Release, _ZN4absl7debian319ReleasableMutexLock7ReleaseEv, Mutex** lock) {
  __tsan_release(*lock);
  RealRelease(lock);
}

WL_WRAP(void, Wait, _ZN4absl7debian37CondVar4WaitEPNS0_5MutexE, CondVar* changed, Mutex* mutex) {
  __tsan_release(mutex);
  RealWait(changed, mutex);
  __tsan_acquire(mutex);
}

WL_WRAP(bool, WaitFor, _ZN4absl7debian37CondVar15WaitWithTimeoutEPNS0_5MutexENS0_8DurationE,
        CondVar* changed, Mutex* mutex, absl::Duration timeout) {
  __tsan_release(mutex);
  const bool timed_out = RealWaitFor(changed, mutex, timeout);
  __tsan_acquire(mutex);
  return timed_out;
}

WL_WRAP(bool, WaitUntil, _ZN4absl7debian37CondVar16WaitWithDeadlineEPNS0_5MutexENS0_4TimeE,
        CondVar* changed, Mutex* mutex, absl::Time deadline) {
  __tsan_release(mutex);
  const bool timed_out = RealWaitUntil(changed, mutex, deadline);
  __tsan_acquire(mutex);
  return timed_out;
}

WL_WRAP(grpc_call_error, StartBatch, grpc_call_start_batch, grpc_call* call, const grpc_op* steps,
        size_t count, void* tag, void* reserved) {
  __tsan_release(tag);
  return RealStartBatch(call, steps, count, tag, reserved);
}

WL_WRAP(grpc_event, Next, grpc_completion_queue_next, grpc_completion_queue* queue,
        gpr_timespec deadline, void* reserved) {
  const grpc_event event = RealNext(queue, deadline, reserved);
  if (event.type == GRPC_OP_COMPLETE) __tsan_acquire(event.tag);
  return event;
}

}  // namespace warpline::tsan
