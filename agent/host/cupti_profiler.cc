#include "agent/host/cupti_profiler.h"

#include <filesystem>

#include "agent/host/step_timer.h"
#include "common/file.h"

namespace warpline::agent {

bool HasRangeProfiler(const SharedLibrary& cupti) {
  constexpr uint32_t kCuda126 = 24;
  uint32_t version = 0;
  cupti.Call("cuptiGetVersion", &version);
  // The updates of 12.6 share one number.
  return version > kCuda126 ||
         (version == kCuda126 && cupti.Find("cuptiRangeProfilerEnable") != nullptr);
}

bool LoadPerfLibrary(const std::string& cupti_path) {
  const auto load_beside = [](const std::string& path) {
    return SharedLibrary(DirectoryOf(path) + "/libnvperf_host.so").loaded();
  };
  std::error_code error;
  const std::string target = std::filesystem::canonical(cupti_path, error);
  return (!error && load_beside(target)) || load_beside(cupti_path);
}

int StartCuda() {
  static const int result = [] {
    StepTimer timer;
    const int started = SharedLibrary("libcuda.so.1").Call("cuInit", 0U);
    timer.Done("cuInit");
    return started;
  }();
  return result;
}

}  // namespace warpline::agent
