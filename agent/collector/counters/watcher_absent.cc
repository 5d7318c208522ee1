// Takes the place of this folder in a build whose CUDA Toolkit has no range profiler.

#include "agent/collector/counters/watcher.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector::watcher {

bool Open(const CuptiApi*, CUpti_SubscriberHandle, wire::SharedMemory*) {
  WriteNote("No kernel was measured: this agent was built with a CUDA Toolkit older than 12.6.");
  return false;
}

void SetActive(bool) {}
void ReleaseUnused() {}
void OnCallback(CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}

}  // namespace warpline::collector::watcher
