// When CUDA is traced: from the driver's call at cuInit, through the capture's window, to exit.

#include <algorithm>
#include <cstdlib>

#include "agent/collector/cupti_session.h"
#include "agent/collector/guest.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector {
namespace {

// What a killed program can lose, at most, of the work that has ended.
constexpr int64_t kFlushPeriodNs = 100 * kMillisecond;
// How long work that is still running when the capture ends gets to finish.
constexpr int64_t kDrainNs = 800 * kMillisecond;
constexpr int64_t kExitWaitNs = 5 * kSecond;

wire::SharedMemory* traced_memory;
// A forked child inherits the exit handler, but CUPTI would hang in it.
pid_t traced_pid;
std::atomic<bool> session_open;
std::atomic<bool> exiting;
std::atomic<bool> worker_in_cupti;

void OnExit() {
  if (getpid() != traced_pid || exiting.exchange(true)) return;
  const OwnWork own_work;
  const int64_t deadline = MonotonicNs() + kExitWaitNs;
  while (worker_in_cupti) {
    if (MonotonicNs() > deadline) return;
    SleepNs(100 * kMicrosecond);
  }
  if (session_open) session::FlushEverything();
}

bool StartSession(bool during_init) {
  if (!session::Open(traced_memory)) return false;
  session_open = true;
  // Handlers run in reverse, so this one runs while those that CUPTI just registered have not.
  std::atexit(OnExit);
  if (!traced_memory->control.options.capture_profiler_api) session::Enable(during_init);
  return true;
}

// Runs `step` unless the process is exiting, and keeps the exit handler waiting meanwhile.
template <typename Step>
bool UnlessExiting(Step step) {
  worker_in_cupti = true;
  const bool run = !exiting;
  if (run) step();
  worker_in_cupti = false;
  return run;
}

// Returns false, as early as possible, if the capture's end comes first.
bool SleepUntil(int64_t time_ns) {
  wire::Control& control = traced_memory->control;
  while (true) {
    const uint32_t wakeups = control.wakeups;
    const int64_t now = MonotonicNs();
    const int64_t stop_ns = control.stop_ns;
    if (now >= stop_ns) return false;
    if (now >= time_ns) return true;
    const timespec timeout = ToTimespec(std::min(time_ns, stop_ns) - now);
    syscall(SYS_futex, &control.wakeups, FUTEX_WAIT, wakeups, &timeout, nullptr, 0);
  }
}

void EndSession() {
  if (!UnlessExiting(session::Disable)) return;
  const int64_t deadline = MonotonicNs() + kDrainNs;
  while (UnlessExiting(session::FlushFinished) && traced_memory->control.buffers_in_cupti > 0 &&
         MonotonicNs() < deadline) {
    SleepNs(5 * kMillisecond);
  }
  UnlessExiting([] {
    session::FlushEverything();
    session::Close();
    session_open = false;
  });
}

void* Work(void* /*unused*/) {
  const OwnWork own_work;
  if (!session_open && SleepUntil(traced_memory->control.options.start_ns)) {
    UnlessExiting([] { StartSession(false); });
  }
  if (!session_open) return nullptr;
  while (SleepUntil(MonotonicNs() + kFlushPeriodNs)) {
    if (!UnlessExiting(session::FlushFinished)) return nullptr;
  }
  EndSession();
  return nullptr;
}

void StartWorker() {
  // The program's signals must not be delivered to a thread that it does not know.
  const BlockSignals block_signals;
  pthread_t worker{};
  if (pthread_create(&worker, nullptr, Work, nullptr) != 0) {
    WriteNote("The collector could not start its thread, so CUDA events may be missing.");
    return;
  }
  pthread_setname_np(worker, "warpline");
  pthread_detach(worker);
}

void StartTracing() {
  const OwnWork own_work;
  wire::SharedMemory* memory = Connect();
  if (memory == nullptr || !memory->control.options.cuda || traced_pid != 0) return;
  const int64_t now = MonotonicNs();
  if (now >= memory->control.stop_ns) return;
  traced_memory = memory;
  traced_pid = getpid();
  std::atexit(OnExit);
  if (now < memory->control.options.start_ns || StartSession(true)) StartWorker();
}

}  // namespace
}  // namespace warpline::collector

// Called by the CUDA driver during cuInit. Whatever goes wrong here, CUDA must still start.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  const warpline::collector::KeepErrno keep_errno;
  warpline::collector::StartTracing();
  return 1;
}
