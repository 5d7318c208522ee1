#include "agent/collector/attached_session.h"

#include <algorithm>

#include "agent/collector/cuda_tracer.h"
#include "agent/collector/cupti_api.h"
#include "agent/collector/guest.h"
#include "agent/collector/kept_fd.h"
#include "agent/collector/nvtx.h"
#include "agent/collector/standby.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector {
namespace {

enum class Claim { kFree, kRecording, kEnding };

std::atomic<Claim> claim;
// Kept until the program has started CUDA.
constinit KeptFd offered_cupti;
Offer injected_offer;
bool forgets_in_child;

// It counts rounds and not time, so that a host that was suspended does not look like a dead agent.
class Lease {
 public:
  explicit Lease(const wire::Control* control) : control_(control) {}

  bool HoldsAfterRound() {
    const uint32_t heartbeats = control_->heartbeats;
    silent_rounds_ = heartbeats == heartbeats_ ? silent_rounds_ + 1 : 0;
    heartbeats_ = heartbeats;
    return silent_rounds_ * tracer::kFlushPeriodNs <= control_->lease_ns;
  }

 private:
  const wire::Control* control_;
  uint32_t heartbeats_ = 0;
  int64_t silent_rounds_ = 0;
};

void ForgetClaim() {
  claim = Claim::kFree;
  offered_cupti.Close();
}

void CloseIfOpen(int fd) {
  if (fd >= 0) close(fd);
}

void StartNvtx() {
  if (ResumeNvtx() || IsOnStandby()) return;
  WriteNote(
      "NVTX ranges are missing, because NVTX looks for a profiler only at a program's first NVTX "
      "call. To have them, start the program with the variables that `warpline env` prints.");
}

void Record(wire::SharedMemory* memory, void (*between_flushes)()) {
  wire::Control& control = memory->control;
  if (control.options.nvtx) StartNvtx();
  bool awaits_cuda = control.options.cuda;
  Lease lease(&control);
  for (int64_t next_ns = 0; tracer::SleepUntil(&control, next_ns);) {
    const bool due = MonotonicNs() >= control.options.start_ns;
    // Before cuInit the program may yet load a CUPTI of its own, which must not find ours.
    if (due && awaits_cuda && DriverHasStarted()) {
      awaits_cuda = false;
      tracer::Start(memory, offered_cupti.Get());
      offered_cupti.Close();
    }
    if (due && control.recording_since_ns == 0) control.recording_since_ns = MonotonicNs();
    tracer::Flush();
    if (!lease.HoldsAfterRound()) {
      return WriteNote("The recording ended early, because the agent had stopped reading it.");
    }
    between_flushes();
    next_ns = MonotonicNs() + tracer::kFlushPeriodNs;
    if (!due) next_ns = std::min(next_ns, control.options.start_ns);
  }
}

void* RunInjectedSession(void* /*unused*/) {
  RunSession(injected_offer, [] {});
  return nullptr;
}

wire::Admission StartInjectedSession(Offer offer) {
  if (!IsOfThisVersion(offer.memory_fd)) return wire::Admission::kOtherVersion;
  const wire::Admission admission = ClaimSession();
  if (admission != wire::Admission::kAccepted) return admission;
  injected_offer = offer;
  if (StartThread(RunInjectedSession)) return admission;
  claim = Claim::kFree;
  return wire::Admission::kNoRoom;
}

}  // namespace

wire::Admission ClaimSession() {
  using enum wire::Admission;
  if (AwaitsFirstConnection()) return kLaunched;
  const wire::SharedMemory* memory = Connect();
  const bool stopped = memory != nullptr && MonotonicNs() >= memory->control.stop_ns;
  if (claim == Claim::kFree && memory != nullptr && !IsAttached(*memory)) {
    if (!stopped || memory->control.options.counters.mode != wire::Mode::kTrace) return kLaunched;
    if (tracer::HasWorker()) return kEnding;
  }
  if (!HasRoomForMemory()) return kNoRoom;
  Claim found = Claim::kFree;
  if (claim.compare_exchange_strong(found, Claim::kRecording)) return kAccepted;
  return stopped || found == Claim::kEnding ? kEnding : kBusy;
}

void RunSession(Offer offer, void (*between_flushes)()) {
  const OwnWork own_work;
  if (!forgets_in_child) pthread_atfork(nullptr, nullptr, ForgetClaim);
  forgets_in_child = true;
  offered_cupti.Keep(offer.cupti_fd);
  ForgetNvtxRanges();
  wire::SharedMemory* memory = offer.memory_fd >= 0 ? Adopt(offer.memory_fd) : nullptr;
  CloseIfOpen(offer.memory_fd);
  if (memory != nullptr) Record(memory, between_flushes);
  claim = Claim::kEnding;
  offered_cupti.Close();
  if (memory != nullptr) {
    nvtx_wanted = false;
    tracer::End();
    LetGo();
  }
  claim = Claim::kFree;
}

}  // namespace warpline::collector

// wire::kAttachEntry. It runs on a thread that the agent has borrowed, so it only starts another.
extern "C" __attribute__((visibility("default"))) int WarplineAttach(int memory_fd, int cupti_fd) {
  const warpline::collector::KeepErrno keep_errno;
  const auto admission = warpline::collector::StartInjectedSession({memory_fd, cupti_fd});
  if (admission != warpline::wire::Admission::kAccepted) {
    warpline::collector::CloseIfOpen(memory_fd);
    warpline::collector::CloseIfOpen(cupti_fd);
  }
  return static_cast<int>(admission);
}
