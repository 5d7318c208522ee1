#include "agent/collector/cuda_tracer.h"

#include <algorithm>
#include <cstdlib>

#include "agent/collector/cupti_session.h"
#include "agent/collector/departure.h"
#include "agent/collector/guest.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector::tracer {
namespace {

// How long work that is still running when the capture ends gets to finish.
constexpr int64_t kDrainNs = 800 * kMillisecond;
constexpr int64_t kExitWaitNs = 5 * kSecond;

wire::SharedMemory* traced_memory;
// A forked child inherits the exit handler, but CUPTI would hang in it.
pid_t traced_pid;
std::atomic<pid_t> worker_pid;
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
  if (session_open) {
    session::FlushEverything();
  } else {
    departure::CallOff();
  }
}

// False in a child of a process that has used CUPTI.
bool Prepare(wire::SharedMemory* memory) {
  if (traced_pid != 0 && traced_pid != getpid()) return false;
  traced_memory = memory;
  if (traced_pid == 0) std::atexit(OnExit);
  traced_pid = getpid();
  return true;
}

bool StartSession(bool during_init, int cupti_fd) {
  if (!session::Open(traced_memory, cupti_fd, during_init)) return false;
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

void* Work(void* /*unused*/) {
  const OwnWork own_work;
  wire::Control* control = &traced_memory->control;
  if (!session_open && SleepUntil(control, control->options.start_ns)) Start(traced_memory, -1);
  while (session_open && !exiting && SleepUntil(control, MonotonicNs() + kFlushPeriodNs)) Flush();
  End();
  worker_pid = 0;
  return nullptr;
}

void StartAtInit() {
  const OwnWork own_work;
  wire::SharedMemory* memory = Connect();
  if (memory == nullptr || IsAttached(*memory) || !memory->control.options.cuda) return;
  const int64_t now = MonotonicNs();
  if (now >= memory->control.stop_ns || traced_pid != 0 || !Prepare(memory)) return;
  if (now >= memory->control.options.start_ns && !StartSession(true, -1)) return;
  worker_pid = getpid();
  if (StartThread(Work)) return;
  WriteNote("The collector could not start its thread, so CUDA events may be missing.");
}

}  // namespace

void Start(wire::SharedMemory* memory, int cupti_fd) {
  if (Prepare(memory)) UnlessExiting([cupti_fd] { StartSession(false, cupti_fd); });
}

void Flush() {
  if (session_open && getpid() == traced_pid) UnlessExiting(session::FlushFinished);
}

void End() {
  if (!session_open || getpid() != traced_pid || !UnlessExiting(session::Stop)) return;
  const int64_t deadline = MonotonicNs() + kDrainNs;
  while (UnlessExiting(session::FlushFinished) && session::AwaitsWork() &&
         MonotonicNs() < deadline) {
    SleepNs(5 * kMillisecond);
  }
  const bool closed = UnlessExiting([] {
    session::FlushEverything();
    session::Close();
    session_open = false;
  });
  if (closed) traced_memory->control.residue = departure::AwaitOutcome();
}

bool HasWorker() { return worker_pid == getpid(); }

bool SleepUntil(wire::Control* control, int64_t time_ns) {
  while (true) {
    const uint32_t wakeups = control->wakeups;
    const int64_t now = MonotonicNs();
    const int64_t stop_ns = control->stop_ns;
    if (now >= stop_ns) return false;
    if (now >= time_ns) return true;
    const timespec timeout = ToTimespec(std::min(time_ns, stop_ns) - now);
    syscall(SYS_futex, &control->wakeups, FUTEX_WAIT, wakeups, &timeout, nullptr, 0);
  }
}

}  // namespace warpline::collector::tracer

// Called by the CUDA driver during cuInit. Whatever goes wrong here, CUDA must still start.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  const warpline::collector::KeepErrno keep_errno;
  warpline::collector::tracer::StartAtInit();
  return 1;
}
