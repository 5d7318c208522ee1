#include "agent/run/ordered_run.h"

#include <thread>

#include "agent/run/output_spooler.h"
#include "agent/run/process_tree.h"
#include "agent/run/supervisor.h"
#include "common/process.h"

namespace warpline::agent {
namespace {

// The program's output goes to the spool.
class SpooledProgram : public Program {
 public:
  SpooledProgram(const RunSetting* setting, ProcessTree* tree, OutputSpooler* output)
      : setting_(setting), tree_(tree), output_(output) {}

  void Poll(int timeout_ms, int also_fd) override {
    const auto on_output = [this](const OutputFrame& frame) {
      if (const Status room = setting_->budget->Check(); !room.ok()) output_->Stop(room.message());
      output_->Add(frame);
      setting_->changed->Notify();
    };
    tree_->Poll(timeout_ms, on_output, also_fd);
  }
  const std::optional<v1::ProgramExit>& exit() const override { return tree_->exit(); }
  bool all_exited() const override { return tree_->all_exited(); }
  bool Contains(pid_t pid) const override { return tree_->keeper().HasDescendant(pid); }

 private:
  const RunSetting* setting_;
  ProcessTree* tree_;
  OutputSpooler* output_;
};

class OrderedRun : public Run {
 public:
  OrderedRun(RunSetting setting, std::string host, v1::RunSpec spec, RunPaths paths)
      : Run(std::move(setting)),
        host_(std::move(host)),
        spec_(std::move(spec)),
        paths_(std::move(paths)) {}

 private:
  v1::Origin MakeOrigin(const LaunchPlan& plan, const v1::HostInfo& info) const {
    v1::Origin origin = NewOrigin(host_, spec_, info);
    origin.set_user(ToUtf8(setting().policy->user()));
    origin.set_directory(ToUtf8(plan.directory.empty() ? WorkingDirectory() : plan.directory));
    if (setting().placement.ByteSizeLong() > 0) *origin.mutable_placement() = setting().placement;
    return origin;
  }

  Status Perform(v1::RunOutcome* outcome) override {
    ASSIGN_OR_RETURN(LaunchPlan plan, setting().policy->Authorize(spec_));
    ASSIGN_OR_RETURN(const v1::HostInfo host, setting().inspector->Quick());
    ASSIGN_OR_RETURN(const Collection collection, PlanCollection(spec_, host));
    if (cancel_requested()) {
      outcome->set_cancelled(true);
      return {};
    }

    ASSIGN_OR_RETURN(CollectorSocket socket, CollectorSocket::Listen());
    const std::string& collector = setting().collector_path;
    SetVariable(&plan.environment, wire::kSocketVariable, socket.name());
    UnsetVariable(&plan.environment, wire::kTicketVariable);
    if (collection.cuda) SetVariable(&plan.environment, "CUDA_INJECTION64_PATH", collector);
    if (collection.nvtx) SetVariable(&plan.environment, "NVTX_INJECTION64_PATH", collector);

    // The files come first, so that a program never runs with nowhere to record it.
    ASSIGN_OR_RETURN(File output_file, File::Open(paths_.output, O_WRONLY | O_CREAT));
    OutputSpooler output(std::move(output_file));
    ASSIGN_OR_RETURN(const File keeper_file, File::Open(paths_.keeper, O_WRONLY | O_CREAT));
    const v1::Origin origin = MakeOrigin(plan, host);
    ASSIGN_OR_RETURN(ReportWriter writer, ReportWriter::Create(paths_.report, origin));
    ASSIGN_OR_RETURN(const std::unique_ptr<ProcessTree> tree, ProcessTree::Start(plan));
    outcome->set_started(true);
    // Not synced, since the program does not outlive the kernel.
    keeper_file.WriteAt(0, tree->keeper().Serialize()).Ignore();
    Warn(plan.warning);

    SpooledProgram program(&setting(), tree.get(), &output);
    Status status = Supervise({.run = this,
                               .spec = &spec_,
                               .program = &program,
                               .keeper = tree->keeper(),
                               .socket = &socket,
                               .writer = &writer,
                               .collection = collection,
                               .host = host,
                               .start_ns = origin.start_ns()},
                              outcome);
    Warn(output.Warning());
    return status;
  }

  std::string host_;
  v1::RunSpec spec_;
  RunPaths paths_;
};

class AdoptedRun : public Run {
 public:
  AdoptedRun(RunSetting setting, RunPaths paths)
      : Run(std::move(setting)), paths_(std::move(paths)) {}

  bool Leave() override { return left_ = true; }

 private:
  Status Perform(v1::RunOutcome* outcome) override {
    outcome->set_started(FileSize(paths_.report) > 0);
    const Result<std::string> text = ReadFile(paths_.keeper);
    const Ancestor keeper = text.ok() ? Ancestor::Parse(*text) : Ancestor();
    if (!keeper.IsAlive()) {
      return {Code::kAborted, "the agent died during the run, and the recording ended there"};
    }
    Warn("The agent was restarted. The program goes on unrecorded, and can be cancelled.");
    SetProgress(v1::RUN_PHASE_RECORDED, 0, 0, 0);
    std::optional<Terminator> terminator;
    while (!left_ && keeper.IsAlive()) {
      if (cancel_requested() && !terminator) {
        SetProgress(v1::RUN_PHASE_STOPPING, 0, 0, 0);
        outcome->set_cancelled(true);
        terminator.emplace(keeper, true);
      }
      if (terminator && !terminator->Step(kill_requested(), false)) {
        Warn(Terminator::kGaveUpWarning);
        break;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    if (outcome->cancelled()) return {};
    return {Code::kAborted, "the agent died during the run; the program went on, unrecorded"};
  }

  RunPaths paths_;
  std::atomic<bool> left_ = false;
};

}  // namespace

std::unique_ptr<Run> NewOrderedRun(RunSetting setting, std::string host, v1::RunSpec spec,
                                   RunPaths paths) {
  return std::make_unique<OrderedRun>(std::move(setting), std::move(host), std::move(spec),
                                      std::move(paths));
}

std::unique_ptr<Run> NewAdoptedRun(RunSetting setting, RunPaths paths) {
  return std::make_unique<AdoptedRun>(std::move(setting), std::move(paths));
}

}  // namespace warpline::agent
