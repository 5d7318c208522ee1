#include "common/attach_spec.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "common/text.h"
#include "common/trace_spec.h"

namespace warpline {
namespace {

// Kubernetes allows 63 and 253.
constexpr size_t kMaxPodBytes = 320;
constexpr size_t kMaxSlurmJobDigits = 20;

bool IsPodName(std::string_view pod) {
  const auto is_label = [](std::string_view part) {
    return !part.empty() && std::all_of(part.begin(), part.end(), [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '.';
    });
  };
  if (pod.size() > kMaxPodBytes) return false;
  const std::vector<std::string_view> parts = Split(pod, '/');
  return parts.size() == 2 && is_label(parts[0]) && is_label(parts[1]);
}

// Null if there is no such part.
const char* PartThatNeedsAStart(const v1::RunSpec& spec) {
  if (!spec.command().empty()) return "a program is either started or attached to; name only one";
  if (spec.has_counters()) {
    return "kernels cannot be measured in a running process, since replaying them would stall it; "
           "start the program under `warpline profile`, or use --gpu-metrics";
  }
  if (NamesPart(spec, "osrt")) {
    return "osrt needs a library that is loaded as the program starts; CPU sampling shows where a "
           "running process blocks";
  }
  if (spec.end_after_duration()) return "--kill cannot be used: an attached process is never ended";
  if (!spec.sent().empty()) return "--send cannot be used: the process is already running";
  if (!spec.environment().empty()) return "--env cannot be used: the process is already running";
  if (!spec.directory().empty()) return "--cwd cannot be used: the process is already running";
  return nullptr;
}

}  // namespace

bool IsEmpty(const v1::AttachTarget& target) {
  return target.pids().empty() && target.pod().empty() && target.slurm_job().empty();
}

Status ValidateAttachTarget(const v1::AttachTarget& target) {
  const auto invalid = [](const char* message) { return Status(Code::kInvalidArgument, message); };
  const std::string& job = target.slurm_job();
  if (int{!target.pids().empty()} + int{!target.pod().empty()} + int{!job.empty()} > 1) {
    return invalid("give only one of --pid, --pod and --job");
  }
  if (target.pids_size() > kMaxAttachedProcesses) {
    return Error(Code::kInvalidArgument, "--pid takes at most {} processes", kMaxAttachedProcesses);
  }
  if (std::any_of(target.pids().begin(), target.pids().end(), [](int pid) { return pid <= 0; })) {
    return invalid("--pid takes numbers above 0");
  }
  if (!target.pod().empty() && !IsPodName(target.pod())) {
    return invalid("--pod takes NAMESPACE/NAME, such as default/train-0");
  }
  if (!job.empty() && (job.size() > kMaxSlurmJobDigits || !ParseInteger<uint64_t>(job))) {
    return invalid("--job takes a Slurm job's number, as `squeue -o %A` prints it");
  }
  return {};
}

Status ValidateAttach(const v1::RunSpec& spec) {
  if (IsEmpty(spec.attach()) && !spec.has_watch()) {
    return {Code::kInvalidArgument, "the run names no process, pod or job"};
  }
  RETURN_IF_ERROR(ValidateAttachTarget(spec.attach()));
  const char* reason = PartThatNeedsAStart(spec);
  return reason != nullptr ? Status(Code::kInvalidArgument, reason) : Status();
}

bool Names(const v1::AttachTarget& target, int pid, const v1::Placement& placement) {
  if (!target.pod().empty()) {
    return target.pod() == Format("{}/{}", placement.pod_namespace(), placement.pod());
  }
  if (!target.slurm_job().empty()) return target.slurm_job() == placement.slurm_job();
  return target.pids().empty() || std::count(target.pids().begin(), target.pids().end(), pid) > 0;
}

v1::Placement PlacementNamedBy(const v1::AttachTarget& target) {
  v1::Placement placement;
  placement.set_slurm_job(target.slurm_job());
  if (const size_t slash = target.pod().find('/'); slash != std::string::npos) {
    placement.set_pod_namespace(target.pod().substr(0, slash));
    placement.set_pod(target.pod().substr(slash + 1));
  }
  return placement;
}

std::string DescribeTarget(const v1::AttachTarget& target) {
  if (!target.pod().empty()) return "pod " + target.pod();
  if (!target.slurm_job().empty()) return "Slurm job " + target.slurm_job();
  if (target.pids().empty()) return "all GPU processes";
  std::vector<std::string> pids;
  for (const int pid : target.pids()) pids.push_back(std::to_string(pid));
  return Format("{} {}", pids.size() == 1 ? "process" : "processes", Join(pids, ", "));
}

std::vector<std::string> OwnAttachUsers() {
  if (geteuid() == 0) return {"*", "0"};
  return {std::to_string(geteuid())};
}

}  // namespace warpline
