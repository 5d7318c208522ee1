#include "agent/host/nvml.h"

#include <array>

#include "agent/host/shared_library.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

// As in nvml.h, which not every CUDA Toolkit installs.
using NvmlDevice = void*;
struct NvmlMemory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

NvmlFacts::State StateOf(int result) {
  switch (result) {
    case 0:
      return NvmlFacts::State::kOk;
    case 4:
      return NvmlFacts::State::kNoPermission;
    case 9:
      return NvmlFacts::State::kNoDriver;
    case 18:
      return NvmlFacts::State::kVersionMismatch;
    default:
      return NvmlFacts::State::kFailed;
  }
}

template <typename... Args>
std::string ReadText(const SharedLibrary& nvml, const char* function, Args... arguments) {
  std::array<char, 256> text{};
  nvml.Call(function, arguments..., text.data(), static_cast<unsigned>(text.size() - 1));
  return ToUtf8(text.data());
}

// A value that the GPU does not report stays 0.
v1::Gpu ReadGpu(const SharedLibrary& nvml, NvmlDevice device) {
  NvmlMemory memory{};
  int major = 0;
  int minor = 0;
  unsigned generation = 0;
  unsigned lanes = 0;
  nvml.Call("nvmlDeviceGetMemoryInfo", device, &memory);
  nvml.Call("nvmlDeviceGetCudaComputeCapability", device, &major, &minor);
  nvml.Call("nvmlDeviceGetMaxPcieLinkGeneration", device, &generation);
  nvml.Call("nvmlDeviceGetMaxPcieLinkWidth", device, &lanes);

  v1::Gpu gpu;
  gpu.set_uuid(ReadText(nvml, "nvmlDeviceGetUUID", device));
  gpu.set_name(ReadText(nvml, "nvmlDeviceGetName", device));
  gpu.set_memory_bytes(memory.total);
  gpu.set_compute_major(major);
  gpu.set_compute_minor(minor);
  gpu.set_pcie_generation(generation);
  gpu.set_pcie_lanes(lanes);
  return gpu;
}

}  // namespace

NvmlFacts NvmlFacts::Read() {
  NvmlFacts facts;
  const SharedLibrary nvml("libnvidia-ml.so.1");
  if (!nvml.loaded()) return facts;
  facts.state = StateOf(nvml.Call("nvmlInit_v2"));
  if (facts.state != State::kOk) return facts;

  facts.driver_version = ReadText(nvml, "nvmlSystemGetDriverVersion");
  nvml.Call("nvmlSystemGetCudaDriverVersion", &facts.cuda_version);
  unsigned count = 0;
  nvml.Call("nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    NvmlDevice device = nullptr;
    // A scheduler may fence off the GPUs of other jobs.
    if (nvml.Call("nvmlDeviceGetHandleByIndex_v2", index, &device) != 0) continue;
    facts.gpus.push_back(ReadGpu(nvml, device));
    facts.gpus.back().set_id(index);
  }
  if (count > 0 && facts.gpus.empty()) facts.state = State::kNoPermission;
  nvml.Call("nvmlShutdown");
  return facts;
}

}  // namespace warpline::agent
