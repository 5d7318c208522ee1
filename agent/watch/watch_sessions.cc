#include "agent/watch/watch_sessions.h"

#include <algorithm>
#include <thread>

#include "agent/attach/attached_run.h"

namespace warpline::agent {
namespace {

constexpr int64_t kLetGoWaitNs = 5 * kSecond;
// Each has a sampler, with its threads and buffers.
constexpr size_t kMaxWatchSessions = 32;
constexpr int64_t kRetryIfTakenNs = kSecond;
// A process is not to be traced again and again in vain.
constexpr int64_t kAttachAgainNs = 600 * kSecond;

}  // namespace

class WatchSessions::Session {
 public:
  Session(WatchSessions* owner, Depth depth, const std::vector<FoundProcess>& processes)
      : depth_(depth) {
    const Parts& parts = owner->parts_;
    ReportWriter* writer = parts.watcher->writer();
    Recorder::Options options = {
        depth == Depth::kRanges ? Collection{.nvtx = true} : parts.collection,
        {},
        parts.watcher->spec().all_api_calls(),
        parts.host};
    Collection& collection = options.collection;
    has_collectors_ = collection.cuda || collection.nvtx;
    // What a trigger asked for is brief, and is worth as much as any other recording.
    const bool yields = depth == Depth::kRanges || owner->rule_.before_ns() > 0;
    const auto attach = [owner, yields, told = WireOptionsOf(options)](const FoundProcess& one) {
      return owner->Attach(one, told, yields);
    };
    program_.emplace(processes, has_collectors_ ? attach : AttachedProgram::Attach());
    if (!yields) program_->AwaitStart([&] { return parts.run->cancel_requested(); });
    // The failures are the owner's to tell, and an exit is no news to a later report.
    program_->Begin(began_ns_, [](const std::string&) {});

    Result<std::unique_ptr<CpuRecorder>> cpu =
        OpenAttachedCpu(program_->processes(), writer, {.start_ns = MonotonicNs()}, &collection);
    if (cpu.ok()) cpu_ = *std::move(cpu);
    if (!cpu.ok()) collection.warnings.push_back(cpu.status().message());
    for (const std::string& warning : collection.warnings) {
      parts.run->Warn(warning);
      writer->AddNote(warning);
    }
    options.execution.cpu = cpu_.get();
    recorder_.emplace(writer, nullptr, std::move(options));
  }

  void Poll() {
    program_->Poll(0, -1);
    for (Attachment& attached : program_->TakeAttached()) {
      recorder_->Adopt(std::move(attached));
      adopted_any_ = true;
    }
    recorder_->Poll();
  }

  void Stop() {
    if (stopped_ns_ != 0) return;
    stopped_ns_ = MonotonicNs();
    recorder_->StopCapture();
  }

  // Collectors also let go by themselves, as when the agent has stood still.
  bool IsOver() const {
    if (program_->all_exited()) return true;
    if (stopped_ns_ != 0 && MonotonicNs() > stopped_ns_ + kLetGoWaitNs) return true;
    return (stopped_ns_ != 0 || adopted_any_) && !recorder_->IsTracingCuda();
  }

  // False if events may be missing that nothing counted.
  bool Finish() {
    if (has_collectors_ && !adopted_any_) return true;
    return recorder_->Finish(stopped_ns_ != 0 ? stopped_ns_ : MonotonicNs());
  }

  Depth depth() const { return depth_; }
  int64_t began_ns() const { return began_ns_; }
  std::vector<FoundProcess> processes() const { return program_->processes(); }
  Recorder* recorder() { return &*recorder_; }
  size_t followed_count() const {
    return has_collectors_ ? recorder_->process_count() : processes().size();
  }

 private:
  Depth depth_;
  int64_t began_ns_ = MonotonicNs();
  int64_t stopped_ns_ = 0;
  bool has_collectors_;
  bool adopted_any_ = false;
  std::optional<AttachedProgram> program_;
  std::unique_ptr<CpuRecorder> cpu_;
  std::optional<Recorder> recorder_;
};

WatchSessions::WatchSessions(Parts parts) : parts_(std::move(parts)) {}
WatchSessions::~WatchSessions() = default;

void WatchSessions::SetProcesses(std::vector<FoundProcess> processes) {
  processes_ = std::move(processes);
  const std::lock_guard lock(mutex_);
  std::erase_if(setbacks_, [this](const auto& entry) {
    return std::none_of(processes_.begin(), processes_.end(),
                        [&](const FoundProcess& one) { return one.pid() == entry.first; });
  });
}

Result<Attachment> WatchSessions::Attach(const FoundProcess& process, const wire::Options& options,
                                         bool yields) {
  Result<Attachment> attached = parts_.attach(process, options, yields);
  const std::lock_guard lock(mutex_);
  setbacks_.erase(process.pid());
  if (attached.ok()) return attached;
  const bool taken = attached.status().code() == Code::kAlreadyExists;
  setbacks_[process.pid()] = {attached.status(),
                              MonotonicNs() + (taken ? kRetryIfTakenNs : kAttachAgainNs)};
  return attached;
}

Status WatchSessions::LastFailure() const {
  const std::lock_guard lock(mutex_);
  for (const auto& [pid, setback] : setbacks_) {
    if (setback.status.code() != Code::kNotFound) return setback.status;
  }
  return {};
}

WatchSessions::Depth WatchSessions::WantedDepth() const {
  if (parts_.watcher->is_spent() || (stopped_ && !parts_.watcher->is_capturing()))
    return Depth::kNothing;
  if (rule_.before_ns() > 0 || parts_.watcher->is_capturing()) return Depth::kEverything;
  return rule_.has_slow_range() ? Depth::kRanges : Depth::kNothing;
}

size_t WatchSessions::followed_count() const {
  if (stopped_) return 0;
  // It is between two sessions, or needs none.
  if (rule_.before_ns() == 0 && (!rule_.has_slow_range() || parts_.watcher->is_capturing())) {
    return processes_.size();
  }
  size_t count = 0;
  for (const auto& session : sessions_) count += session->followed_count();
  return count;
}

void WatchSessions::PollSessions(Depth wanted) {
  sessions_.remove_if([&](const std::unique_ptr<Session>& session) {
    const std::vector<FoundProcess> own = session->processes();
    if (session->depth() != wanted || std::any_of(own.begin(), own.end(), parts_.is_wanted)) {
      session->Stop();
    }
    session->Poll();
    if (!session->IsOver()) return false;
    complete_ = session->Finish();
    return true;
  });
}

void WatchSessions::StartSession(Depth depth) {
  std::set<pid_t> passed;
  for (const auto& session : sessions_) {
    for (const FoundProcess& process : session->processes()) passed.insert(process.pid());
  }
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [pid, setback] : setbacks_) {
      if (MonotonicNs() < setback.retry_ns) passed.insert(pid);
    }
  }
  std::vector<FoundProcess> free;
  for (const FoundProcess& process : processes_) {
    if (!passed.contains(process.pid()) && !parts_.is_wanted(process) && process.IsAlive()) {
      free.push_back(process);
    }
  }
  if (free.empty() || sessions_.size() == kMaxWatchSessions) return;
  sessions_.push_back(std::make_unique<Session>(this, depth, free));
  if (rule_.before_ns() == 0) parts_.watcher->Prolong();
}

void WatchSessions::Poll() {
  const int64_t read_ns = MonotonicNs();
  const Depth wanted = WantedDepth();
  PollSessions(wanted);
  const auto is_shallow = [](const auto& session) { return session->depth() == Depth::kRanges; };
  if (std::any_of(sessions_.begin(), sessions_.end(), is_shallow)) {
    parts_.watcher->Prolong();
  }
  // Processes that are recorded together get one sampler, so it waits for all of them.
  const auto is_leaving = [&](const auto& session) { return session->depth() != wanted; };
  if (wanted != Depth::kNothing && std::none_of(sessions_.begin(), sessions_.end(), is_leaving)) {
    StartSession(wanted);
  }

  Watcher::View view = {.read_ns = read_ns, .processes = followed_count(), .since_ns = read_ns};
  for (const auto& session : sessions_) {
    view.recorders.push_back(session->recorder());
    view.since_ns = std::min(view.since_ns, session->began_ns());
  }
  parts_.watcher->Poll(view);
}

void WatchSessions::Finish(v1::Ending ending) {
  complete_ = true;
  for (PollSessions(Depth::kNothing); !sessions_.empty(); PollSessions(Depth::kNothing)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  ending.set_truncated(ending.truncated() || !complete_);
  parts_.watcher->Conclude(ending);
}

}  // namespace warpline::agent
