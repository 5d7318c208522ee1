#include "agent/cpu/sampler.h"

#include <pthread.h>

#include "agent/cpu/native/code_map.h"
#include "agent/cpu/own_frames.h"
#include "agent/cpu/thread_watcher.h"
#include "common/clock.h"

namespace warpline::agent {
namespace {

constexpr size_t kRecordQueueBytes = size_t{32} << 20;
// Enough for a few busy threads while the symbols of a very large library load.
constexpr size_t kWatchedQueueBytes = size_t{128} << 20;
constexpr size_t kUnwoundQueueBytes = size_t{64} << 20;
// Also how late a thread is seen to block.
constexpr int kBusyReadMs = 2;
constexpr int kIdleReadMs = 10;
constexpr int64_t kQuietNs = 200 * kMillisecond;

CallStack UnwindRaw(const RawStack& raw, AddressSpace* space) {
  static const Frame kKernel = {.kind = v1::FRAME_KIND_MISSING, .name = "[kernel]"};
  static const Frame kExec = {.name = "[exec]"};
  CallStack stack;
  std::vector<uint64_t> stack_pointers;
  if (raw.registers.Has(Registers::kPc)) {
    stack = space->Unwind({raw.registers, raw.bytes}, &stack_pointers);
  }
  if (raw.maybe_in_exec && stack.frames == CodeMap::UnmappedSite()->frames) {
    return {.frames = {&kKernel, &kExec}, .complete = true};
  }
  PythonProcess::Merge(raw.python, &stack, stack_pointers);
  FoldOwnFrames(&stack);
  if (raw.in_kernel) stack.frames.insert(stack.frames.begin(), &kKernel);
  return stack;
}

// False if the observation was only for the unwinder.
bool UnwindObservation(Observation* observation) {
  AddressSpace& space = observation->image->unwound;
  auto& what = observation->what;
  if (const auto* mapping = std::get_if<Mapping>(&what)) {
    space.Map(*mapping);
  } else if (const auto* forked = std::get_if<Observation::Forked>(&what)) {
    space = AddressSpace(forked->parent->unwound, observation->image->pid);
  } else if (std::holds_alternative<Observation::Remapped>(what)) {
    space.ReadMaps();
  } else {
    auto* activity = std::get_if<Observation::Activity>(&what);
    if (activity == nullptr || !activity->raw) return true;
    activity->stack = UnwindRaw(*activity->raw, &space);
    activity->raw.reset();
    return true;
  }
  return false;
}

}  // namespace

Sampler::Sampler(CpuPlan plan)
    : plan_(std::move(plan)),
      records_(kRecordQueueBytes),
      watched_(kWatchedQueueBytes),
      unwound_(kUnwoundQueueBytes) {}

Result<std::unique_ptr<Sampler>> Sampler::Open(Options options) {
  std::unique_ptr<Sampler> sampler(new Sampler(std::move(options.plan)));
  sampler->gate_.start_ns = options.start_ns;
  sampler->gate_.stop_ns = options.stop_ns;
  sampler->gate_.counting = !options.timing.counts_delayed;
  // Before the events exist, or the sampler's own threads would inherit them.
  sampler->reader_ =
      std::thread([self = sampler.get(), begun = sampler->begun_.get_future()]() mutable {
        if (const pid_t keeper = begun.get(); keeper != 0) self->Work(keeper);
      });
  ASSIGN_OR_RETURN(sampler->events_, PerfEvents::Open(sampler->plan_, options.timing));
  // Of a running process nothing is known from before its events were open.
  if (!sampler->plan_.running.empty())
    sampler->gate_.start_ns = std::max(options.start_ns, MonotonicNs());
  if (!kCanUnwind && sampler->plan_.samples()) {
    sampler->remarks_.AddNote("CPU samples have no native frames: only x86-64 can be unwound.");
  }
  return sampler;
}

Sampler::~Sampler() { Finish(MonotonicNs()); }

void Sampler::Begin(pid_t keeper) {
  if (!std::exchange(has_begun_, true)) begun_.set_value(keeper);
}

void Sampler::Finish(int64_t end_ns) {
  if (!reader_.joinable()) return;
  gate_.stop_ns = std::min(gate_.stop_ns.load(), end_ns);
  end_ns_ = end_ns;
  Begin(0);
  reader_.join();
}

std::vector<Observation> Sampler::Take() {
  return unwound_.Take(0).value_or(std::vector<Observation>());
}

void Sampler::Work(pid_t keeper) {
  pthread_setname_np(pthread_self(), "cpu-reader");
  ThreadWatcher watcher({&plan_, events_.get(), &gate_, &modules_, &watched_, &remarks_, keeper});
  std::thread watching([&] { Watch(&watcher); });
  std::thread unwinding([this] { Unwind(); });
  Read(watcher);
  records_.Close();
  watching.join();
  watcher.Finish(end_ns_, events_->CountLost());
  watched_.Close();
  unwinding.join();
}

bool Sampler::ForwardRecords(bool last) {
  std::vector<PerfRecord> records = events_->Read(last);
  uint64_t dropped = 0;
  for (PerfRecord& record : records) {
    const bool is_sample = std::holds_alternative<PerfRecord::Sample>(record.what);
    if (is_sample) forecast_.Saw(record.time_ns);
    const bool vital = !is_sample && !std::holds_alternative<PerfRecord::Switch>(record.what);
    if (!records_.Put(std::move(record), vital)) ++dropped;
  }
  if (dropped > 0) remarks_.AddLoss(kSamplerBehindCause, dropped);
  if (!records.empty()) records_.Wake();
  return !records.empty();
}

void Sampler::Read(const ThreadWatcher& watcher) {
  const bool fills_fast = events_->fill_ns() < kBusyReadMs * kMillisecond * 10;
  int64_t active_ns = MonotonicNs();
  while (end_ns_ == 0) {
    const int64_t now_ns = MonotonicNs();
    const bool open = gate_.Covers(now_ns);
    events_->Steer(open, open && gate_.counting);
    if (ForwardRecords(false)) active_ns = now_ns;
    if (now_ns - active_ns > kQuietNs) {
      events_->Wait(kIdleReadMs);
    } else if (fills_fast || now_ns - watcher.python_seen_ns() < kQuietNs) {
      // A Python stack must be read at once.
      std::this_thread::sleep_for(
          std::chrono::nanoseconds(forecast_.NextLookNs(now_ns) - MonotonicNs()));
    } else {
      events_->Wait(kBusyReadMs);
    }
  }
  ForwardRecords(true);
}

void Sampler::Watch(ThreadWatcher* watcher) {
  pthread_setname_np(pthread_self(), "cpu-watcher");
  int64_t due_ns = INT64_MAX;
  while (auto records = records_.Take(std::min(due_ns - MonotonicNs(), kSecond / 10))) {
    for (PerfRecord& record : *records) watcher->Add(std::move(record));
    watched_.Wake();
    due_ns = watcher->VisitBlocked();
    watcher->TellOpenStates();
  }
}

void Sampler::Unwind() {
  pthread_setname_np(pthread_self(), "cpu-unwinder");
  while (auto observations = watched_.Take(kSecond)) {
    for (Observation& observation : *observations) {
      if (!UnwindObservation(&observation)) continue;
      const bool vital = !std::holds_alternative<Observation::Activity>(observation.what);
      if (!unwound_.Put(std::move(observation), vital)) remarks_.AddLoss(kSamplerBehindCause, 1);
    }
  }
}

}  // namespace warpline::agent
