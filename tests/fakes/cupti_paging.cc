// FAKE_CUPTI_NO_PAGING   if set, the fake CUPTI has no counters of unified memory

#include <cupti.h>

#include "tests/fakes/machine.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig* /*config*/, uint32_t /*count*/) {
  return warpline::fakes::Setting("FAKE_CUPTI_NO_PAGING").empty()
             ? CUPTI_SUCCESS
             : CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
}
