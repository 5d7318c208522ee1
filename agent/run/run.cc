#include "agent/run/run.h"

#include <csignal>

#include "agent/run/output_spooler.h"
#include "agent/run/recorder.h"
#include "common/clock.h"
#include "common/process.h"

namespace warpline::agent {
namespace {

constexpr int kPollMs = 10;
constexpr int64_t kWritePeriodNs = 500 * kMillisecond;
// A program's own children usually follow it within moments, which is not worth a message.
constexpr int64_t kQuietChildWaitNs = kSecond;

// Ending a program: its collectors flush, then it gets SIGINT as from a terminal, SIGTERM and
// SIGKILL, with time to save its state. A process stuck in the kernel is at last left behind.
constexpr int64_t kFlushWaitNs = kSecond;
constexpr int64_t kInterruptWaitNs = 10 * kSecond;
constexpr int64_t kTerminateWaitNs = 5 * kSecond;
constexpr int64_t kKillWaitNs = 10 * kSecond;

}  // namespace

// Follows a started program to its end.
class Run::Supervisor {
 public:
  Supervisor(Run* run, ProcessTree* tree, Recorder* recorder, ReportWriter* writer,
             int64_t start_ns, const CaptureWindow& window)
      : run_(run),
        tree_(tree),
        recorder_(recorder),
        writer_(writer),
        start_ns_(start_ns),
        window_(window) {}

  Status Follow(int socket_fd, OutputSpooler* output, v1::RunOutcome* outcome) {
    const auto on_output = [&](const OutputFrame& frame) {
      output->Add(frame);
      run_->setting_.changed->Notify();
    };
    while (!Done()) {
      tree_->Poll(kPollMs, on_output, socket_fd);
      now_ns_ = MonotonicNs();
      if (tree_->exit() && exit_ns_ == 0) exit_ns_ = now_ns_;
      recorder_->Poll(*tree_);
      StopIfAsked(outcome);
      Escalate(outcome->cancelled());
      WriteIfDue();
      run_->SetProgress(Phase(), now_ns_ - start_ns_, writer_->slice_count(),
                        writer_->lost_count());
    }
    return Finish(outcome);
  }

 private:
  // kLeaving flushes the processes that the program left behind, and lets them run on.
  enum class Stage {
    kRunning,
    kLeaving,
    kFlushing,
    kInterrupting,
    kTerminating,
    kKilling,
    kAbandoned
  };

  bool Done() const {
    if (tree_->all_exited() || stage_ == Stage::kAbandoned) return true;
    return stage_ == Stage::kLeaving && FlushIsOver();
  }

  bool FlushIsOver() const { return !recorder_->IsTracingCuda() || now_ns_ > stage_end_ns_; }

  void Enter(Stage stage, int64_t wait_ns) {
    stage_ = stage;
    stage_end_ns_ = now_ns_ + wait_ns;
  }

  void StopIfAsked(v1::RunOutcome* outcome) {
    if (stage_ != Stage::kRunning || tree_->all_exited()) return;
    if (run_->cancel_requested_) {
      outcome->set_cancelled(true);
    } else if (run_->spec_.end_after_duration() && now_ns_ >= window_.stop_ns) {
      outcome->set_ended_after_duration(true);
    } else if (!run_->spec_.wait_primary_only() || !tree_->exit()) {
      return;
    }
    recorder_->StopCapture();
    stopped_ns_ = now_ns_;
    const bool end_tree = outcome->cancelled() || outcome->ended_after_duration();
    Enter(end_tree ? Stage::kFlushing : Stage::kLeaving, kFlushWaitNs);
  }

  void Escalate(bool cancelled) {
    const bool time_is_up = now_ns_ > stage_end_ns_ || run_->kill_requested_;
    if (stage_ == Stage::kFlushing && FlushIsOver()) {
      if (cancelled) tree_->SignalAll(SIGINT);
      Enter(Stage::kInterrupting, cancelled ? kInterruptWaitNs : 0);
    } else if (stage_ == Stage::kInterrupting && (time_is_up || tree_->exit())) {
      // A shell's background jobs ignore SIGINT, so they are not waited for once it has gone.
      tree_->SignalAll(SIGTERM);
      Enter(Stage::kTerminating, kTerminateWaitNs);
    } else if (stage_ == Stage::kTerminating && time_is_up) {
      Enter(Stage::kKilling, kKillWaitNs);
    } else if (stage_ == Stage::kKilling && now_ns_ > stage_end_ns_) {
      run_->Warn("Some processes outlived SIGKILL, and were left behind.");
      stage_ = Stage::kAbandoned;
    }
    // Again and again, in case a process forked between the listing and its signal.
    if (stage_ == Stage::kKilling) tree_->SignalAll(SIGKILL);
  }

  void WriteIfDue() {
    if (now_ns_ < next_write_ns_) return;
    next_write_ns_ = now_ns_ + kWritePeriodNs;
    const int64_t monotonic_ns = MonotonicNs();
    const int64_t unix_ns = UnixNs();
    if (wall_clock_.AddPair(unix_ns, monotonic_ns)) writer_->AddClockPair(monotonic_ns, unix_ns);
    if (const Status status = writer_->Flush(); !status.ok()) {
      run_->Warn(Format("The report is being held in memory: {}.", status.message()));
    }
    run_->setting_.changed->Notify();
  }

  v1::RunPhase Phase() const {
    if (stage_ == Stage::kLeaving) return v1::RUN_PHASE_UPLOADING;
    if (stage_ != Stage::kRunning) return v1::RUN_PHASE_STOPPING;
    if (exit_ns_ != 0 && now_ns_ - exit_ns_ > kQuietChildWaitNs) {
      return v1::RUN_PHASE_AWAITING_CHILDREN;
    }
    if (now_ns_ < window_.start_ns) return v1::RUN_PHASE_DELAYED;
    return now_ns_ < window_.stop_ns ? v1::RUN_PHASE_RECORDING : v1::RUN_PHASE_RECORDED;
  }

  Status Finish(v1::RunOutcome* outcome) {
    v1::Ending ending;
    ending.set_end_ns(MonotonicNs());
    const bool complete = recorder_->Finish(ending.end_ns());
    const bool killed = !tree_->exit() || tree_->exit()->has_signal();
    const bool before_window_closed =
        (stopped_ns_ != 0 ? stopped_ns_ : ending.end_ns()) < window_.stop_ns;
    ending.set_truncated(!complete || ((killed || outcome->cancelled()) && before_window_closed));
    ending.set_cancelled(outcome->cancelled());
    if (outcome->ended_after_duration()) {
      writer_->AddNote("Warpline ended the program when the capture's duration had passed.");
    }
    if (tree_->exit()) *outcome->mutable_exit() = *ending.mutable_exit() = *tree_->exit();
    run_->SetProgress(v1::RUN_PHASE_UPLOADING, ending.end_ns() - start_ns_, writer_->slice_count(),
                      writer_->lost_count());
    RETURN_IF_ERROR(writer_->Finish(ending));
    if (tree_->exit() || stage_ == Stage::kAbandoned) return {};
    return {Code::kAborted, "the process that watched over the program was killed"};
  }

  Run* run_;
  ProcessTree* tree_;
  Recorder* recorder_;
  ReportWriter* writer_;
  int64_t start_ns_;
  CaptureWindow window_;
  ClockMap wall_clock_;
  Stage stage_ = Stage::kRunning;
  int64_t now_ns_ = 0;
  int64_t stage_end_ns_ = 0;
  int64_t next_write_ns_ = 0;
  int64_t exit_ns_ = 0;
  int64_t stopped_ns_ = 0;
};

Run::Run(RunSetting setting, std::string host, v1::RunSpec spec, std::string report_path,
         std::string output_path)
    : setting_(std::move(setting)),
      host_(std::move(host)),
      spec_(std::move(spec)),
      report_path_(std::move(report_path)),
      output_path_(std::move(output_path)) {}

v1::RunProgress Run::Progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

void Run::Warn(const std::string& warning) {
  const std::lock_guard lock(mutex_);
  const auto& known = progress_.warnings();
  if (warning.empty() || std::find(known.begin(), known.end(), warning) != known.end()) return;
  progress_.add_warnings(ToUtf8(warning));
  setting_.changed->Notify();
}

void Run::SetProgress(v1::RunPhase phase, int64_t elapsed_ns, uint64_t events,
                      uint64_t lost_events) {
  const std::lock_guard lock(mutex_);
  if (phase != progress_.phase()) setting_.changed->Notify();
  progress_.set_phase(phase);
  progress_.set_elapsed_ns(elapsed_ns);
  progress_.set_events(events);
  progress_.set_lost_events(lost_events);
}

v1::Origin Run::MakeOrigin(const LaunchPlan& plan, const v1::HostInfo& host) const {
  v1::Origin origin;
  origin.set_host(host_);
  origin.set_user(ToUtf8(setting_.policy->user()));
  *origin.mutable_command() = spec_.command();
  origin.set_directory(ToUtf8(plan.directory.empty() ? WorkingDirectory() : plan.directory));
  origin.set_name(spec_.name());
  *origin.mutable_tags() = spec_.tags();
  origin.set_warpline_version(Version());
  origin.set_driver_version(host.driver_version());
  origin.set_start_ns(MonotonicNs());
  origin.set_start_unix_ns(UnixNs());
  return origin;
}

Status Run::Profile(v1::RunOutcome* outcome) {
  ASSIGN_OR_RETURN(LaunchPlan plan, setting_.policy->Authorize(spec_));
  ASSIGN_OR_RETURN(const v1::HostInfo host, setting_.inspector->Quick());
  ASSIGN_OR_RETURN(const Collection collection, PlanCollection(spec_, host));
  if (cancel_requested_) {
    outcome->set_cancelled(true);
    return {};
  }

  ASSIGN_OR_RETURN(const CollectorSocket socket, CollectorSocket::Listen());
  SetVariable(&plan.environment, wire::kSocketVariable, socket.name());
  if (collection.cuda)
    SetVariable(&plan.environment, "CUDA_INJECTION64_PATH", setting_.collector_path);
  if (collection.nvtx)
    SetVariable(&plan.environment, "NVTX_INJECTION64_PATH", setting_.collector_path);

  // The files come first, so that a program never runs with nowhere to record it.
  ASSIGN_OR_RETURN(File output_file, File::Open(output_path_, O_WRONLY | O_CREAT));
  OutputSpooler output(std::move(output_file));
  const v1::Origin origin = MakeOrigin(plan, host);
  ASSIGN_OR_RETURN(ReportWriter writer, ReportWriter::Create(report_path_, origin));
  ASSIGN_OR_RETURN(const std::unique_ptr<ProcessTree> tree, ProcessTree::Start(plan));
  outcome->set_started(true);

  for (const std::string& warning : collection.warnings) {
    Warn(warning);
    writer.AddNote(warning);
  }
  CaptureWindow window = {.start_ns = origin.start_ns() + spec_.delay_ns(),
                          .profiler_api = spec_.capture_profiler_api()};
  if (spec_.duration_ns() > 0) window.stop_ns = window.start_ns + spec_.duration_ns();
  Recorder recorder(&writer, &socket, {collection, window, spec_.all_api_calls(), host});
  Supervisor supervisor(this, tree.get(), &recorder, &writer, origin.start_ns(), window);
  Status status = supervisor.Follow(socket.fd(), &output, outcome);
  Warn(output.Warning());
  return status;
}

v1::RunOutcome Run::Execute() {
  v1::RunOutcome outcome;
  outcome.set_error(ToUtf8(Profile(&outcome).message()));
  *outcome.mutable_warnings() = Progress().warnings();
  return outcome;
}

}  // namespace warpline::agent
