// The fake NVML's processes. FAKE_PROCESSES names a file with a line "GPU PID BYTES" for each.

#include <fstream>

#include "tests/fakes/machine.h"

namespace {

struct ProcessInfo {
  unsigned pid;
  uint64_t used_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int nvmlDeviceGetComputeRunningProcesses_v3(const warpline::fakes::Gpu* gpu,
                                                       unsigned* count, ProcessInfo* out) {
  std::ifstream lines(warpline::fakes::Setting("FAKE_PROCESSES"));
  const unsigned room = *count;
  *count = 0;
  size_t index = 0;
  for (ProcessInfo one{}; *count < room && lines >> index >> one.pid >> one.used_bytes;) {
    if (std::string_view(warpline::fakes::kGpus.at(index).uuid) == gpu->uuid) out[(*count)++] = one;
  }
  return 0;
}
