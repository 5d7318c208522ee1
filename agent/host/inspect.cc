#include "agent/host/inspect.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "agent/collector/cupti_version.h"
#include "agent/host/checks.h"
#include "agent/host/shared_library.h"
#include "common/file.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

std::vector<std::string> CuptiCandidates() {
  std::vector<std::string> candidates;
  for (const std::string name : {"libcupti.so.13", "libcupti.so.12"}) {
    candidates.push_back(name);
    for (const std::string& toolkit :
         {GetVariable("CUDA_HOME", "/usr/local/cuda"), std::string("/opt/cuda")}) {
      candidates.push_back(Format("{}/lib64/{}", toolkit, name));
      candidates.push_back(Format("{}/extras/CUPTI/lib64/{}", toolkit, name));
    }
  }
  // The agent's image bundles one, which gives way to any that its base has.
  for (const char* name : {"libcupti.so.13", "libcupti.so.12"}) {
    candidates.push_back(Format("{}/cupti/{}", DirectoryOf(ExecutablePath()), name));
  }
  return candidates;
}

// Takes the first CUPTI that the driver runs, or else the first, for the check to explain.
void FindCupti(const std::vector<std::string>& candidates, LiveFacts* live) {
  for (const std::string& candidate : candidates) {
    const SharedLibrary cupti(candidate);
    uint32_t version = 0;
    Dl_info location{};
    if (cupti.Call("cuptiGetVersion", &version) != 0 ||
        dladdr(cupti.Find("cuptiGetVersion"), &location) == 0) {
      continue;
    }
    const bool usable = DriverRunsCupti(live->nvml.cuda_version, version);
    if (usable || live->cupti_path.empty()) {
      live->cupti_path = std::filesystem::absolute(location.dli_fname);
      live->cupti_version = version;
    }
    if (usable) return;
  }
}

int TryPerfEvent() {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.size = sizeof attributes;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.disabled = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  const UniqueFd fd(static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0)));
  return fd.valid() ? 0 : errno;
}

Result<LiveFacts> Probe(const InspectOptions& options) {
  LiveFacts live;
  live.nvml = NvmlFacts::Read();
  live.perf_errno = TryPerfEvent();
  if (options.cupti_path.empty()) {
    FindCupti(CuptiCandidates(), &live);
  } else {
    FindCupti({options.cupti_path}, &live);
    if (live.cupti_path.empty()) {
      return Error(Code::kInvalidArgument, "{} cannot be loaded as CUPTI", options.cupti_path);
    }
  }
  if (options.probe_counters && !live.nvml.gpus.empty() && !live.cupti_path.empty()) {
    live.counters = CounterProbe::Run(live.cupti_path);
  }
  return live;
}

}  // namespace

Result<v1::HostInfo> InspectHost(const InspectOptions& options) {
  if (!Exists(options.root + "/proc")) {
    return Error(Code::kNotFound, "there is no {}/proc to judge from", options.root);
  }
  const ProcFacts proc = ProcFacts::Read(options.root);
  v1::HostInfo info;
  info.set_container(proc.container);
  info.set_driver_version(proc.driver_version);

  std::optional<LiveFacts> live;
  if (options.root.empty()) {
    ASSIGN_OR_RETURN(live, Probe(options));
    info.mutable_gpus()->Assign(live->nvml.gpus.begin(), live->nvml.gpus.end());
    info.set_cupti_path(ToUtf8(live->cupti_path));
    if (!live->nvml.driver_version.empty()) info.set_driver_version(live->nvml.driver_version);
  }
  for (v1::Check& check : JudgeHost(proc, live)) *info.add_checks() = std::move(check);
  return info;
}

}  // namespace warpline::agent
