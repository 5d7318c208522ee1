#include "agent/host/nvml_processes.h"

#include <algorithm>
#include <map>

#include "agent/host/nvml.h"
#include "agent/host/nvml_memory.h"
#include "agent/host/shared_library.h"
#include "common/text.h"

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

// By pid. A process that both computes and draws is in two lists, with the same memory.
std::map<unsigned, uint64_t> BytesUsedOn(const SharedLibrary& nvml, void* device) {
  std::map<unsigned, uint64_t> used;
  for (const char* kind : {"Compute", "Graphics", "MPSCompute"}) {
    for (const NvmlProcess& one : ProcessesOn(nvml, device, kind)) used[one.pid] = one.used_bytes;
  }
  return used;
}

}  // namespace

v1::ProcessList ReadNvmlProcesses() {
  const SharedLibrary nvml("libnvidia-ml.so.1");
  if (nvml.Call("nvmlInit_v2") != 0) return {};
  std::map<unsigned, v1::GpuProcess> by_pid;
  for (const v1::Gpu& gpu : NvmlFacts::Read().gpus) {
    void* device = nullptr;
    if (nvml.Call("nvmlDeviceGetHandleByIndex_v2", gpu.id(), &device) != 0) continue;
    for (const auto& [pid, bytes] : BytesUsedOn(nvml, device)) {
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

Result<v1::GpuOccupancy> ReadNvmlOccupancy(const std::string& uuid) {
  const SharedLibrary nvml("libnvidia-ml.so.1");
  void* device = nullptr;
  NvmlMemoryV2 before;
  if (nvml.Call("nvmlInit_v2") != 0 ||
      nvml.Call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device) != 0 ||
      nvml.Call("nvmlDeviceGetMemoryInfo_v2", device, &before) != 0) {
    return Error(Code::kUnavailable, "NVML does not give the memory of {}", uuid);
  }
  v1::GpuOccupancy occupancy;
  for (const auto& [pid, bytes] : BytesUsedOn(nvml, device)) {
    if (bytes == kNvmlNotAvailable) continue;
    v1::GpuOccupancy::Holder* holder = occupancy.add_holders();
    holder->set_pid(static_cast<int32_t>(pid));
    holder->set_bytes(bytes);
  }
  // What a process takes or frees meanwhile must not look like an unlisted one's.
  NvmlMemoryV2 after = before;
  nvml.Call("nvmlDeviceGetMemoryInfo_v2", device, &after);
  occupancy.set_total_bytes(before.total - before.reserved);
  occupancy.set_free_bytes(std::max(before.free, after.free));
  return occupancy;
}

}  // namespace warpline::agent
