// `true_marks MS` runs that long under skewed_clock, and makes NVTX marks that say when they truly
// were: each "at NS" came after that true time, and before that of the "by NS" that follows it.

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <string>

#include "common/clock.h"

int main(int argc, char** argv) {
  auto* true_ns = reinterpret_cast<int64_t (*)()>(dlsym(RTLD_DEFAULT, "SkewTrueMonotonicNs"));
  if (argc != 2 || true_ns == nullptr) return 2;
  const int64_t end_ns = true_ns() + std::stoi(argv[1]) * warpline::kMillisecond;
  while (true_ns() < end_ns) {
    // The second pair finds the caches warm.
    for (int pair = 0; pair < 2; ++pair) {
      nvtxMarkA(("at " + std::to_string(true_ns())).c_str());
      nvtxMarkA(("by " + std::to_string(true_ns())).c_str());
    }
    usleep(20'000);
  }
  return 0;
}
