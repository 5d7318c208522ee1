#include "agent/host/probe_order.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "agent/host/cupti_profiler.h"
#include "agent/host/inspect.h"
#include "agent/host/metric_library.h"
#include "agent/host/nvml_processes.h"
#include "agent/host/step_timer.h"
#include "common/file.h"
#include "common/json.h"
#include "common/process.h"
#include "common/text.h"
#include "warpline/v1/agent.pb.h"

namespace warpline::agent {
namespace {

constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

// CUDA takes longer to start with each GPU that it sees, and only the first is asked.
void HideAllButFirstGpu() {
  const char* list = std::getenv(kVisibleDevices);
  const std::string first(list == nullptr ? "0" : Split(list, ',').front());
  setenv(kVisibleDevices, first.c_str(), 1);
}

Status CheckCounterRun(const v1::CounterSpec& spec, const std::string& cupti_path,
                       v1::CheckResult* result) {
  HideAllButFirstGpu();
  // Beside NVML's start, which is as slow.
  std::thread(StartCuda).detach();
  ASSIGN_OR_RETURN(
      *result->mutable_info(),
      InspectHost({.cupti_path = cupti_path, .probe_counters = true, .for_run = true}));
  const v1::HostInfo& host = result->info();
  if (spec.metrics().empty() || host.cupti_path().empty() ||
      IsRefused(FindCheck(host, "gpu_counters"))) {
    return {};
  }
  const Result<MetricLibrary> library = MetricLibrary::Open(host.cupti_path(), nullptr);
  // The run may still work, with a CUPTI of its own.
  if (!library.ok()) return {};
  ASSIGN_OR_RETURN(const auto metrics,
                   library->Describe({spec.metrics().begin(), spec.metrics().end()}));
  result->mutable_metrics()->mutable_metrics()->Assign(metrics.begin(), metrics.end());
  return {};
}

Result<const v1::Gpu*> ChooseGpu(const v1::HostInfo& host, const std::string& choice) {
  const std::optional<uint32_t> number = ParseInteger<uint32_t>(choice);
  std::vector<std::string> known;
  for (const v1::Gpu& gpu : host.gpus()) {
    if (number ? gpu.id() == *number : Lowercase(gpu.uuid()).starts_with(Lowercase(choice))) {
      return &gpu;
    }
    known.push_back(Format("{} ({})", gpu.id(), gpu.name()));
  }
  return Error(Code::kNotFound, "there is no GPU '{}'; choose {}", choice, Join(known, ", "));
}

Status CheckCuptiLists(const v1::HostInfo& host) {
  v1::Check check = FindCheck(host, "gpu_trace");
  if (check.status() == v1::CHECK_STATUS_OK) {
    if (HasRangeProfiler(SharedLibrary(host.cupti_path())) && LoadPerfLibrary(host.cupti_path())) {
      return {};
    }
    // The probe words what is wrong, and stops there.
    ASSIGN_OR_RETURN(
        const v1::HostInfo probed,
        InspectHost({.cupti_path = host.cupti_path(), .probe_counters = true, .for_run = true}));
    check = FindCheck(probed, "gpu_counters");
  }
  return Error(Code::kFailedPrecondition, "cannot list metrics. {} {}", check.detail(),
               check.fix());
}

Status ListGpuMetrics(const v1::MetricsOrder& order, const std::string& cupti_path,
                      v1::CheckResult* result) {
  ASSIGN_OR_RETURN(const v1::HostInfo host, InspectHost({.cupti_path = cupti_path}));
  RETURN_IF_ERROR(CheckCuptiLists(host));
  ASSIGN_OR_RETURN(const v1::Gpu* gpu, ChooseGpu(host, order.gpu()));
  setenv(kVisibleDevices, gpu->uuid().c_str(), 1);
  ASSIGN_OR_RETURN(const MetricLibrary library, MetricLibrary::Open(host.cupti_path(), gpu));
  *result->mutable_metrics() = library.List(order.expand());
  result->mutable_metrics()->set_gpu(gpu->name());
  return {};
}

[[noreturn]] void PrintAnswerAndExit(const google::protobuf::Message& answer) {
  _exit(WriteAll(STDOUT_FILENO, MessageToJson(answer) + "\n").ok() ? 0 : 1);
}

}  // namespace

Status AnswerOrderAndExit(const std::string& order_json, const std::string& cupti_path) {
  StepTimer timer;
  v1::Order order;
  RETURN_IF_ERROR(MessageFromJson(order_json, &order));
  v1::CheckResult result;
  Status status;
  if (order.has_processes_request()) {
    *result.mutable_processes() = ReadNvmlProcesses();
  } else if (order.has_metrics()) {
    status = ListGpuMetrics(order.metrics(), cupti_path, &result);
  } else {
    status = CheckCounterRun(order.start().spec().counters(), cupti_path, &result);
  }
  result.set_error(ToUtf8(status.message()));
  timer.Done("the whole probe");
  PrintAnswerAndExit(result);
}

Status PrintOccupancyAndExit(const std::string& uuid) {
  ASSIGN_OR_RETURN(const v1::GpuOccupancy occupancy, ReadNvmlOccupancy(uuid));
  PrintAnswerAndExit(occupancy);
}

}  // namespace warpline::agent
