#include "agent/run/host_inspector.h"

#include <csignal>

#include "agent/run/process_tree.h"
#include "common/clock.h"
#include "common/json.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr int64_t kReuseNs = 2 * kSecond;
constexpr int64_t kInspectTimeoutNs = 30 * kSecond;

}  // namespace

Result<v1::HostInfo> HostInspector::Quick() {
  const std::lock_guard lock(mutex_);
  if (!recent_ || MonotonicNs() - recent_ns_ > kReuseNs) {
    ASSIGN_OR_RETURN(recent_, Inspect(false));
    recent_ns_ = MonotonicNs();
  }
  return *recent_;
}

Result<v1::HostInfo> HostInspector::Inspect(bool probe_counters) const {
  LaunchPlan plan = policy_->BasePlan();
  // This name still works after an upgrade has replaced the file.
  plan.program = "/proc/self/exe";
  plan.directory.clear();
  plan.arguments = {"warpline-agent", "--no-variables", "check"};
  if (probe_counters) plan.arguments.emplace_back("--probe-counters");
  SetVariable(&plan.environment, "WARPLINE_CUPTI", cupti_path_);
  Result<std::unique_ptr<ProcessTree>> started = ProcessTree::Start(plan);
  if (!started.ok()) return started.status().In("cannot check the host");
  ProcessTree& tree = **started;

  std::string json;
  std::string errors;
  const int64_t deadline = MonotonicNs() + kInspectTimeoutNs;
  while (!tree.all_exited()) {
    if (MonotonicNs() > deadline) {
      tree.keeper().SignalDescendants(SIGKILL);
      return Status(Code::kDeadlineExceeded,
                    "the host's checks did not finish; does `nvidia-smi` hang there?");
    }
    tree.Poll(100, [&](const OutputFrame& out) { (out.is_stderr ? errors : json) += out.data; });
  }
  v1::HostInfo info;
  if (json.empty() || !MessageFromJson(json, &info).ok()) {
    const int signal = tree.exit() ? tree.exit()->signal() : 0;
    return Error(Code::kInternal, "the host's checks failed: {}",
                 signal != 0 ? SignalName(signal) : ToUtf8(Trim(errors)));
  }
  return info;
}

}  // namespace warpline::agent
