// A libnvidia-ml.so.1 with two GPUs. FAKE_DRIVER_CUDA sets the CUDA version that the driver runs.
// FAKE_CAPABILITY sets their compute capability: 90 for 9.0.
// FAKE_UUID_END replaces the end of each UUID, for a test that needs GPUs of its own.
// See gpu_state.h for what they are doing.

#include <cstdio>

#include "tests/fakes/gpu_state.h"

using warpline::fakes::Gpu;
using warpline::fakes::kGpus;
using warpline::fakes::Setting;
using warpline::fakes::StateOf;

namespace {

template <typename Value>
int Answer(Value* out, Value value) {
  *out = value;
  return 0;
}

int AnswerText(char* out, unsigned size, const char* text) {
  std::snprintf(out, size, "%s", text);
  return 0;
}

// A negative figure is one that the GPU does not report.
template <typename Value>
int AnswerState(Value* out, const Gpu* gpu, const char* name, double otherwise, double scale = 1) {
  constexpr int kNotSupported = 3;
  const double value = StateOf(gpu - kGpus.data(), name, otherwise);
  return value < 0 ? kNotSupported : Answer(out, static_cast<Value>(value * scale));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlSystemGetDriverVersion(char* out, unsigned size) { return AnswerText(out, size, "580.1"); }
int nvmlSystemGetCudaDriverVersion(int* out) {
  return Answer(out, std::stoi(Setting("FAKE_DRIVER_CUDA", "13000")));
}
int nvmlDeviceGetCount_v2(unsigned* out) { return Answer<unsigned>(out, kGpus.size()); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Gpu** out) {
  return Answer(out, &kGpus.at(index));
}
int nvmlDeviceGetHandleByUUID(const char* uuid, const Gpu** out) {
  constexpr int kNotFound = 6;
  for (const Gpu& gpu : kGpus) {
    if (UuidOf(gpu) == uuid) return Answer(out, &gpu);
  }
  return kNotFound;
}
int nvmlDeviceGetUUID(const Gpu* gpu, char* out, unsigned size) {
  return AnswerText(out, size, UuidOf(*gpu).c_str());
}
int nvmlDeviceGetName(const Gpu* gpu, char* out, unsigned size) {
  return AnswerText(out, size, gpu->name);
}
int nvmlDeviceGetMemoryInfo(const Gpu* gpu, uint64_t* total) {
  return Answer(total, gpu->memory_bytes);
}
int nvmlDeviceGetCudaComputeCapability(const Gpu* /*gpu*/, int* major, int* minor) {
  const int capability = std::stoi(Setting("FAKE_CAPABILITY", "89"));
  *major = capability / 10;
  return Answer(minor, capability % 10);
}
int nvmlDeviceGetMaxPcieLinkGeneration(const Gpu* /*gpu*/, unsigned* out) {
  return Answer(out, 5U);
}
int nvmlDeviceGetMaxPcieLinkWidth(const Gpu* /*gpu*/, unsigned* out) { return Answer(out, 16U); }

int nvmlDeviceGetUtilizationRates(const Gpu* gpu, unsigned* out) {
  return AnswerState(out, gpu, "active", 0);
}
int nvmlDeviceGetClockInfo(const Gpu* /*gpu*/, int clock, unsigned* out) {
  return Answer(out, clock == 1 ? 1500U : 2500U);
}
int nvmlDeviceGetMaxClockInfo(const Gpu* /*gpu*/, int clock, unsigned* out) {
  return Answer(out, clock == 1 ? 2000U : 2500U);
}
int nvmlDeviceGetMemoryBusWidth(const Gpu* /*gpu*/, unsigned* out) { return Answer(out, 5120U); }
int nvmlDeviceGetPowerUsage(const Gpu* gpu, unsigned* out) {
  return AnswerState(out, gpu, "power", 70, 1000);
}
int nvmlDeviceGetEnforcedPowerLimit(const Gpu* /*gpu*/, unsigned* out) {
  return Answer(out, 700'000U);
}
int nvmlDeviceGetTemperature(const Gpu* gpu, int /*sensor*/, unsigned* out) {
  return AnswerState(out, gpu, "temperature", 40);
}
// After the version come the total, the reserved, the free and the used.
int nvmlDeviceGetMemoryInfo_v2(const Gpu* gpu, uint64_t* fields) {
  fields[1] = gpu->memory_bytes;
  const int result = AnswerState(&fields[4], gpu, "memory", 1 << 30);
  fields[3] = fields[1] - fields[4];
  return result;
}
int nvmlDeviceGetCurrentClocksEventReasons(const Gpu* gpu, uint64_t* out) {
  return AnswerState(out, gpu, "throttle", 0);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
