// A libnvidia-ml.so.1 with two GPUs. FAKE_DRIVER_CUDA sets the CUDA version that the driver runs.
// FAKE_CAPABILITY sets their compute capability: 90 for 9.0.
// FAKE_UUID_END replaces the end of each UUID, for a test that needs GPUs of its own.

#include <cstdio>

#include "tests/fakes/machine.h"

using warpline::fakes::Gpu;
using warpline::fakes::kGpus;
using warpline::fakes::Setting;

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
int nvmlDeviceGetUUID(const Gpu* gpu, char* out, unsigned size) {
  std::string uuid = gpu->uuid;
  const std::string end = Setting("FAKE_UUID_END");
  return AnswerText(out, size, uuid.replace(uuid.size() - end.size(), end.size(), end).c_str());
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

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
