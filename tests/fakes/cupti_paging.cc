// FAKE_CUPTI_NO_PAGING   if set, the fake CUPTI has no counters of unified memory

#include "tests/fakes/driver_hooks.h"
#include "tests/fakes/machine.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig* /*config*/, uint32_t /*count*/) {
  if (warpline::fakes::kFakeDriverHooks.during_init()) return CUPTI_ERROR_NOT_READY;
  return warpline::fakes::Setting("FAKE_CUPTI_NO_PAGING").empty()
             ? CUPTI_SUCCESS
             : CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
}
