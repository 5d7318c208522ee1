#include "agent/host/nvml_processes.h"

#include <algorithm>
#include <map>

#include "agent/host/nvml.h"
#include "agent/host/shared_library.h"

namespace warpline::agent {
namespace {

// nvmlProcessInfo_v2_t, which the calls of versions 2 and 3 both fill.
struct NvmlProcess {
  unsigned pid;
  uint64_t used_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};
constexpr uint64_t kNvmlNotAvailable = UINT64_MAX;
constexpr unsigned kMaxProcessesOnGpu = 4096;

// `kind` is Compute, Graphics or MPSCompute.
std::vector<NvmlProcess> ProcessesOn(const SharedLibrary& nvml, void* device, const char* kind) {
  std::vector<NvmlProcess> processes(kMaxProcessesOnGpu);
  for (const char* version : {"_v3", "_v2"}) {
    const std::string function = std::string("nvmlDeviceGet") + kind + "RunningProcesses" + version;
    unsigned count = kMaxProcessesOnGpu;
    if (nvml.Call(function.c_str(), device, &count, processes.data()) != 0) continue;
    processes.resize(std::min(count, kMaxProcessesOnGpu));
    return processes;
  }
  return {};
}

}  // namespace

v1::ProcessList ReadNvmlProcesses() {
  const SharedLibrary nvml("libnvidia-ml.so.1");
  if (nvml.Call("nvmlInit_v2") != 0) return {};
  std::map<unsigned, v1::GpuProcess> by_pid;
  for (const v1::Gpu& gpu : NvmlFacts::Read().gpus) {
    void* device = nullptr;
    if (nvml.Call("nvmlDeviceGetHandleByIndex_v2", gpu.id(), &device) != 0) continue;
    // A process that both computes and draws is in two lists, with the same memory.
    std::map<unsigned, uint64_t> used;
    for (const char* kind : {"Compute", "Graphics", "MPSCompute"}) {
      for (const NvmlProcess& one : ProcessesOn(nvml, device, kind)) used[one.pid] = one.used_bytes;
    }
    for (const auto& [pid, bytes] : used) {
      by_pid[pid].set_pid(static_cast<int32_t>(pid));
      v1::GpuUse* use = by_pid[pid].add_gpus();
      use->set_uuid(gpu.uuid());
      use->set_ordinal(gpu.id());
      if (bytes != kNvmlNotAvailable) use->set_memory_bytes(bytes);
    }
  }
  v1::ProcessList list;
  for (auto& [pid, process] : by_pid) *list.add_processes() = std::move(process);
  return list;
}

}  // namespace warpline::agent
