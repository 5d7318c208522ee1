#include "agent/collector/opencl/pending.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "agent/collector/guest.h"
#include "agent/collector/layers/handle_map.h"
#include "agent/collector/layers/vector.h"
#include "agent/collector/opencl/protocol.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector::opencl {
namespace {

constexpr int64_t kPollPeriodNs = 10 * kMillisecond;
// The thread ends after so many idle periods, and the next command starts another.
constexpr int kIdlePolls = 100;
// A driver may run the program's callbacks inside the layer's calls, so no wait for the thread that
// makes them is without a limit.
constexpr int64_t kPatienceAfterWaitNs = 500 * kMillisecond;
constexpr int64_t kPatienceAtExitNs = 3 * kSecond;
// Of a queue that is out of order, the program's thread looks past no more unfinished commands.
constexpr size_t kUnfinishedAfterWait = 16;

struct PendingCommand {
  cl_event event;
  uint32_t correlation;
  uint32_t queue;
  bool in_order;
  bool is_programs;
};

// One queue's commands, oldest first.
struct Lane {
  uint32_t queue;
  bool in_order;
  Vector<PendingCommand> commands;
  // Those before it are done with.
  size_t first = 0;
};

struct PendingState {
  // Guards the next three, and is never held during a call to the driver.
  pthread_mutex_t arrivals_mutex = PTHREAD_MUTEX_INITIALIZER;
  Vector<PendingCommand> arrivals;
  bool has_thread = false;
  uint32_t count = 0;

  // Its holder may use the next two.
  pthread_mutex_t collector_mutex = PTHREAD_MUTEX_INITIALIZER;
  Vector<Lane*> lanes;
  // The driver may be gone, so only the program's own calls lead to it.
  bool exiting = false;

  HandleMap<bool> programs_events;
};

// Null in a forked child, which cannot use its parent's events, until it has commands of its own.
std::atomic<PendingState*> pending_state;
constinit thread_local bool is_collecting = false;

wire::OpenClWork ReadTimes(const PendingCommand& command, cl_int status) {
  wire::OpenClWork work = {.correlation = command.correlation,
                           .outcome = wire::OpenClOutcome::kFailed,
                           .seen_ns = MonotonicNs()};
  if (status != CL_COMPLETE) return work;
  const auto get_info = next.clGetEventProfilingInfo;
  work.queued_ns = Ask<cl_ulong>(get_info, command.event, CL_PROFILING_COMMAND_QUEUED);
  work.start_ns = Ask<cl_ulong>(get_info, command.event, CL_PROFILING_COMMAND_START);
  work.end_ns = Ask<cl_ulong>(get_info, command.event, CL_PROFILING_COMMAND_END);
  work.outcome = wire::OpenClOutcome::kTimed;
  return work;
}

// False if it has not ended, or if the agent has no room for it yet.
bool Retire(PendingState* state, const PendingCommand& command) {
  cl_int status = CL_INVALID_EVENT;
  next.clGetEventInfo(command.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                      nullptr);
  if (status > CL_COMPLETE) return false;
  const wire::OpenClWork work = ReadTimes(command, status);
  if (!Output().Write(work) && !IsPastCapture(work.seen_ns)) return false;
  if (command.is_programs) state->programs_events.Take(command.event);
  next.clReleaseEvent(command.event);
  return true;
}

// Stops at the first command that is unfinished, or if the queue is out of order, after
// `most_unfinished`. Returns how many it retired.
size_t CollectLane(PendingState* state, Lane* lane, size_t most_unfinished) {
  PendingCommand* const first = lane->commands.begin() + lane->first;
  const size_t limit = lane->in_order ? 1 : most_unfinished;
  size_t kept = 0;
  size_t seen = 0;
  for (; first + seen != lane->commands.end() && kept < limit; ++seen) {
    if (!Retire(state, first[seen])) first[kept++] = first[seen];
  }
  if (kept == seen) return 0;
  std::copy_backward(first, first + kept, first + seen);
  lane->first += seen - kept;
  if (lane->first > lane->commands.size() / 2) {
    std::copy(first + seen - kept, lane->commands.end(), lane->commands.begin());
    lane->commands.Truncate(lane->commands.size() - std::exchange(lane->first, 0));
  }
  return seen - kept;
}

bool AddToLane(PendingState* state, const PendingCommand& command) {
  for (Lane* lane : state->lanes) {
    if (lane->queue == command.queue) return lane->commands.Push(command);
  }
  Lane* lane = New<Lane>(command.queue, command.in_order);
  if (lane != nullptr && lane->commands.Push(command) && state->lanes.Push(lane)) return true;
  Delete(lane);
  return false;
}

// Those for which there is no memory stay for the next time.
void SortArrivals(PendingState* state) {
  const Lock lock(&state->arrivals_mutex);
  size_t kept = 0;
  for (const PendingCommand& command : state->arrivals) {
    if (!AddToLane(state, command)) state->arrivals[kept++] = command;
  }
  state->arrivals.Truncate(kept);
}

void CollectLanes(PendingState* state, size_t most_unfinished) {
  SortArrivals(state);
  size_t retired = 0;
  size_t kept = 0;
  for (Lane* lane : state->lanes) {
    retired += CollectLane(state, lane, most_unfinished);
    if (lane->commands.empty()) {
      Delete(lane);
    } else {
      state->lanes[kept++] = lane;
    }
  }
  state->lanes.Truncate(kept);
  const Lock lock(&state->arrivals_mutex);
  state->count -= retired;
}

// Calls `use` as the only thread that collects, unless its turn does not come in time.
template <typename Use>
void AsCollector(int64_t patience_ns, Use use) {
  PendingState* state = pending_state;
  if (state == nullptr || is_collecting) return;
  const OwnWork own_work;
  const timespec deadline = ToTimespec(UnixNs() + patience_ns);
  if (pthread_mutex_timedlock(&state->collector_mutex, &deadline) != 0) return;
  is_collecting = true;
  use(state);
  is_collecting = false;
  pthread_mutex_unlock(&state->collector_mutex);
}

void CollectAtExit() {
  AsCollector(kPatienceAtExitNs, [](PendingState* state) {
    if (!std::exchange(state->exiting, true)) CollectLanes(state, SIZE_MAX);
  });
}

// Handlers run in reverse, and this one must come before those that tear a driver down. Drivers
// register theirs as late as their first kernel's compilation, so it is repeated, ever more rarely.
void RenewExitHandler() {
  static std::atomic<uint64_t> calls;
  const uint64_t call = ++calls;
  if ((call & (call - 1)) == 0) std::atexit(CollectAtExit);
}

void* PollPending(void* /*unused*/) {
  const OwnWork own_work;
  PendingState* state = pending_state;
  int64_t pause_ns = kPollPeriodNs;
  for (int idle_polls = 0;;) {
    SleepNs(pause_ns);
    bool exiting = false;
    AsCollector(0, [&](PendingState*) {
      exiting = state->exiting;
      if (exiting) return;
      RenewExitHandler();
      const int64_t start_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
      CollectLanes(state, SIZE_MAX);
      // A long queue that is out of order must not keep a core busy.
      pause_ns = std::max(kPollPeriodNs, 2 * (ClockNs(CLOCK_THREAD_CPUTIME_ID) - start_ns));
    });
    if (exiting) return nullptr;
    const Lock lock(&state->arrivals_mutex);
    idle_polls = state->count == 0 ? idle_polls + 1 : 0;
    if (idle_polls < kIdlePolls) continue;
    state->has_thread = false;
    return nullptr;
  }
}

// Null if memory is short.
PendingState* StartPendingState() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { pending_state = nullptr; }); });
  std::atexit(CollectAtExit);
  auto* fresh = New<PendingState>();
  PendingState* other = nullptr;
  if (pending_state.compare_exchange_strong(other, fresh)) return fresh;
  Delete(fresh);
  return other;
}

bool Arrive(PendingState* state, const PendingCommand& command) {
  const Lock lock(&state->arrivals_mutex);
  if (state->count == wire::kMaxOpenClPending || !state->arrivals.Push(command)) return false;
  ++state->count;
  if (!state->has_thread) state->has_thread = StartThread(PollPending);
  return true;
}

}  // namespace

bool WatchEvent(cl_event event, bool is_programs, const Queue& queue, uint32_t correlation) {
  PendingState* state = pending_state;
  if (state == nullptr) state = StartPendingState();
  if (state == nullptr || (is_programs && next.clRetainEvent(event) != CL_SUCCESS)) return false;
  if (is_programs) state->programs_events.Put(event, true);
  if (Arrive(state, {event, correlation, queue.number, queue.in_order, is_programs})) return true;
  if (is_programs) {
    state->programs_events.Take(event);
    next.clReleaseEvent(event);
  }
  return false;
}

void CollectEnded() {
  AsCollector(kPatienceAfterWaitNs,
              [](PendingState* state) { CollectLanes(state, kUnfinishedAfterWait); });
}

bool HoldsEvent(cl_event event) {
  const PendingState* state = pending_state;
  return state != nullptr && state->programs_events.Get(event);
}

}  // namespace warpline::collector::opencl
