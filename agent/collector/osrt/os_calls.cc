#include "agent/collector/osrt/os_calls.h"

#include <link.h>

#include "agent/collector/guest.h"
#include "agent/collector/stack_capture.h"
#include "agent/collector/thread_state.h"

// This library's code lies between its header and its _DYNAMIC.
extern "C" __attribute__((visibility("hidden"))) const char kLibraryStart[] __asm__("__ehdr_start");

namespace warpline::collector {

std::atomic<int64_t> os_call_threshold_ns;

namespace {

constexpr int64_t kStackThresholdNs = kMillisecond;

// A child of vfork or of a bare clone runs no fork handler, and has its parent's connection.
pid_t connection_owner;

// Connecting makes calls that are cancellation points.
class HoldCancellation {
 public:
  HoldCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_); }
  HoldCancellation(const HoldCancellation&) = delete;
  ~HoldCancellation() { pthread_setcancelstate(saved_, nullptr); }

 private:
  int saved_ = PTHREAD_CANCEL_ENABLE;
};

bool IsInCapture(const wire::Control& control, int64_t start_ns, int64_t end_ns) {
  return end_ns > control.options.start_ns && start_ns < control.stop_ns &&
         (!control.options.capture_profiler_api || capture_epoch % 2 == 1);
}

// What allocates happens here, where no lock is held: the fork handlers and the thread key.
__attribute__((constructor)) void StartOsCalls() {
  const KeepErrno keep_errno;
  PrepareStacks();
  const ThreadScope thread;
  if (!thread) return;
  connection_owner = getpid();
  pthread_atfork(nullptr, nullptr, [] { connection_owner = getpid(); });
  os_call_threshold_ns = thread->writer.memory()->control.options.os_call_threshold_ns;
}

}  // namespace

void WriteOsCall(const char* name, int64_t start_ns, int64_t end_ns, const void* caller) {
  if (OwnWork::active() || (caller >= kLibraryStart && caller < _DYNAMIC)) return;
  const KeepErrno keep_errno;
  if (getpid() != connection_owner) return;
  // First, so that no handler can jump out of what follows and leave it half done.
  const BlockSignals block_signals;
  const HoldCancellation hold_cancellation;
  const OwnWork own_work;
  const ThreadScope thread;
  if (!thread || !IsInCapture(thread->writer.memory()->control, start_ns, end_ns)) return;
  const bool has_stack = end_ns - start_ns >= kStackThresholdNs && WriteStack(thread.get(), true);
  thread->writer.Write(
      wire::OsCall{.has_stack = has_stack ? 1U : 0U, .start_ns = start_ns, .end_ns = end_ns}, name);
}

}  // namespace warpline::collector
