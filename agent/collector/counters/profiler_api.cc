#include "agent/collector/counters/profiler_api.h"

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

#include "agent/collector/guest.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector {
namespace {

struct Failure {
  CUptiResult result;
  const char* step;
};

constinit thread_local Failure failure{};

const char* RemedyFor(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return " The driver denies this user its counters; `warpline doctor` gives the fix.";
    case CUPTI_ERROR_HARDWARE_BUSY:
      return " Another process has the GPU's counters: a profiler, DCGM or one of this program's.";
    case CUPTI_ERROR_OUT_OF_MEMORY:
      return " Measuring needs some free memory on the GPU and on the host.";
    default:
      return "";
  }
}

// CUPTI asks the loader for this library by its bare name, and so would miss the one beside it.
void OpenPerfLibraryBeside(void* cupti_function) {
  Dl_info cupti{};
  if (dladdr(cupti_function, &cupti) == 0) return;
  const char* slash = std::strrchr(cupti.dli_fname, '/');
  if (slash == nullptr) return;
  std::array<char, PATH_MAX + 32> path{};
  std::snprintf(path.data(), path.size(), "%.*s/libnvperf_host.so",
                static_cast<int>(slash - cupti.dli_fname), cupti.dli_fname);
  dlopen(path.data(), RTLD_LAZY);
}

}  // namespace

constinit ProfilerApi profiler;

bool ProfilerApi::Load(const CuptiApi* base) {
  cupti = base;
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  bool complete = driver != nullptr;
#define WL_BIND(name) complete = complete && Bind(base->library, "cupti" #name, &(name));
  WL_PROFILER_FUNCTIONS(WL_BIND)
#undef WL_BIND
#define WL_BIND(name) complete = complete && Bind(driver, "cu" #name, &(name));
  WL_DRIVER_FUNCTIONS(WL_BIND)
#undef WL_BIND
  if (complete) OpenPerfLibraryBeside(reinterpret_cast<void*>(ProfilerInitialize));
  // The program must not find our failures when it next asks the loader for its own.
  dlerror();
  if (!complete) {
    WriteNote(
        "No kernel was measured: counters need CUPTI from CUDA 12.6 or later, and the program's "
        "has API version %u.",
        base->version);
  }
  return complete;
}

// The first call gives only the size.
bool ProfilerApi::ReadAvailability(CUcontext context, HeapArray<uint8_t>* image) const {
  constexpr const char* kStep = "reach the GPU's counters";
  auto initialize = WL_PARAMS(CUpti_Profiler_Initialize_Params);
  auto available = WL_PARAMS(CUpti_Profiler_GetCounterAvailability_Params, context);
  if (!Check(ProfilerInitialize(&initialize), kStep) ||
      !Check(ProfilerGetCounterAvailability(&available), kStep) ||
      !image->Reset(available.counterAvailabilityImageSize)) {
    return false;
  }
  available.pCounterAvailabilityImage = image->data();
  return Check(ProfilerGetCounterAvailability(&available), kStep);
}

bool ProfilerApi::Check(CUptiResult result, const char* step) {
  if (result != CUPTI_SUCCESS) failure = {result, step};
  return result == CUPTI_SUCCESS;
}

bool ProfilerApi::FailedAsBusy() { return failure.result == CUPTI_ERROR_HARDWARE_BUSY; }

void ProfilerApi::ForgetFailure() { failure = {}; }

void ProfilerApi::NoteFailure() const {
  if (failure.result == CUPTI_SUCCESS) return;
  WriteNote("CUPTI could not %s: it answered %s.%s", failure.step, cupti->Describe(failure.result),
            RemedyFor(failure.result));
  ForgetFailure();
}

}  // namespace warpline::collector
