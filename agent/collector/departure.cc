#include "agent/collector/departure.h"

#include "agent/collector/guest.h"

namespace warpline::collector::departure {
namespace {

constexpr int64_t kEarlierCallsNs = 20 * kMillisecond;
// A thread that has called this recently is likely to call again while CUPTI leaves.
constexpr int64_t kAloneNs = 2 * kMillisecond;
// A program gets this many calls, and this long, to offer a moment.
constexpr uint32_t kPatienceCalls = 1000;
constexpr int64_t kPatienceNs = kSecond;
constexpr int64_t kIdleWaitNs = 250 * kMillisecond;
constexpr int64_t kLongestHoldNs = 50 * kMillisecond;
// cuptiFinalize waits for the GPU's work.
constexpr int64_t kLongestActionNs = 3 * kSecond;

enum class Phase { kOff, kWatching, kAllowed, kActing };

struct Caller {
  uint32_t round;
  uint32_t depth;
  bool has_called;
  uint32_t last_correlation;
};

constinit thread_local Caller this_caller{};

std::atomic<Phase> phase;
std::atomic<wire::Residue> outcome;
std::atomic<uint32_t> watch_round;
int64_t watched_since_ns;
std::atomic<int32_t> callers_inside;
std::atomic<const Caller*> holder;
std::atomic<const Caller*> graph_launcher;
std::atomic<bool> several_launch_graphs;
std::atomic<const Caller*> last_caller;
std::atomic<int64_t> last_exit_ns;
// When a thread other than `last_caller` last left a call.
std::atomic<int64_t> other_exit_ns;
std::atomic<uint32_t> passed_calls;
std::atomic<int64_t> first_passed_ns;

void EnterCall(const Caller* caller) {
  callers_inside.fetch_add(1);
  if (holder == nullptr || holder == caller) return;
  callers_inside.fetch_sub(1);
  while (holder != nullptr) SleepNs(100 * kMicrosecond);
  callers_inside.fetch_add(1);
}

// Whether no other thread has left a call lately.
bool NoteExit(const Caller* caller, int64_t now) {
  const int64_t previous_ns = last_exit_ns.exchange(now);
  if (last_caller.exchange(caller) != caller) other_exit_ns = previous_ns;
  return now - other_exit_ns >= kAloneNs;
}

bool PatienceEnds(int64_t now) {
  const uint32_t passed = passed_calls.fetch_add(1);
  if (passed == 0) first_passed_ns = now;
  return passed >= kPatienceCalls && now - first_passed_ns >= kPatienceNs;
}

bool Become(Phase from, Phase to) { return phase.compare_exchange_strong(from, to); }

}  // namespace

void NoteGraphLaunch() {
  const Caller* known = graph_launcher.load(std::memory_order_relaxed);
  if (known == nullptr && graph_launcher.compare_exchange_strong(known, &this_caller)) return;
  if (known != &this_caller) several_launch_graphs.store(true, std::memory_order_relaxed);
}

bool SeveralLaunchGraphs() { return several_launch_graphs; }

void Watch() {
  watch_round.fetch_add(1);
  callers_inside = 0;
  passed_calls = 0;
  watched_since_ns = MonotonicNs();
  phase = Phase::kWatching;
}

bool IsWatching() { return phase.load(std::memory_order_relaxed) != Phase::kOff; }

void AwaitEarlierCalls() {
  const int64_t rest_ns = watched_since_ns + kEarlierCallsNs - MonotonicNs();
  if (rest_ns > 0) SleepNs(rest_ns);
}

void Allow() { phase = Phase::kAllowed; }

Action OnCall(CUpti_CallbackDomain domain, const CUpti_CallbackData& call) {
  Caller* caller = &this_caller;
  if (const uint32_t round = watch_round; caller->round != round) *caller = {.round = round};
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (caller->depth++ == 0) EnterCall(caller);
    return Action::kNone;
  }
  const bool saw_entry = caller->depth > 0;
  if (saw_entry && --caller->depth > 0) return Action::kNone;
  const int64_t now = MonotonicNs();
  const bool alone = NoteExit(caller, now);
  if (!saw_entry) return Action::kNone;
  const bool others_inside = callers_inside.fetch_sub(1) != 1;
  // A driver call may be part of a runtime call that began before Watch, whose id it then shares.
  const bool outermost = domain == CUPTI_CB_DOMAIN_RUNTIME_API ||
                         (caller->has_called && caller->last_correlation != call.correlationId);
  caller->has_called = true;
  caller->last_correlation = call.correlationId;
  if (phase != Phase::kAllowed) return Action::kNone;

  const Caller* launcher = graph_launcher;
  const bool safe = outermost && alone && !others_inside && !several_launch_graphs &&
                    (launcher == nullptr || launcher == caller);
  if (!(safe || PatienceEnds(now)) || !Become(Phase::kAllowed, Phase::kActing))
    return Action::kNone;
  return safe ? Action::kFinalize : Action::kGiveUp;
}

void Settle(wire::Residue residue) {
  if (residue == wire::Residue::kNone) graph_launcher = nullptr;
  outcome = residue;
  phase = Phase::kOff;
}

void WhileCallersWait(void (*step)()) {
  holder = &this_caller;
  const int64_t deadline = MonotonicNs() + kLongestHoldNs;
  while (callers_inside > 0 && MonotonicNs() < deadline) SleepNs(100 * kMicrosecond);
  step();
  holder = nullptr;
}

wire::Residue AwaitOutcome() {
  const int64_t start_ns = MonotonicNs();
  for (Phase now = phase; now != Phase::kOff; now = phase) {
    const bool busy = now == Phase::kActing || passed_calls >= kPatienceCalls / 10;
    if (MonotonicNs() - start_ns > (busy ? kLongestActionNs : kIdleWaitNs)) {
      return wire::Residue::kUntilNextCalls;
    }
    SleepNs(kMillisecond);
  }
  return outcome;
}

bool CallOff() {
  const int64_t deadline = MonotonicNs() + kLongestActionNs;
  while (!Become(Phase::kAllowed, Phase::kOff) && phase == Phase::kActing) {
    if (MonotonicNs() > deadline) return false;
    SleepNs(kMillisecond);
  }
  return true;
}

}  // namespace warpline::collector::departure
