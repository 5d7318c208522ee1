#include "agent/collector/backtrace_calls.h"

#include "agent/collector/call_filter.h"
#include "agent/collector/stack_capture.h"
#include "common/clock.h"

namespace warpline::collector {
namespace {

bool HasBacktrace(const char* cupti_name) {
  return cupti_name != nullptr && IsCallWithBacktrace(PlainCallName(cupti_name));
}

}  // namespace

void SwitchBacktraces(const CuptiApi& cupti, CUpti_SubscriberHandle subscriber,
                      const Translator& names, bool on) {
  CUptiResult result = CUPTI_ERROR_UNKNOWN;
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
    for (uint32_t id = 1; id < Translator::kCallIds; ++id) {
      if (!HasBacktrace(names.CallName(domain, id))) continue;
      const CUptiResult one = cupti.EnableCallback(on ? 1 : 0, subscriber, domain, id);
      if (result != CUPTI_SUCCESS) result = one;
    }
  }
  if (on && result != CUPTI_SUCCESS) {
    WriteNote("CUDA calls have no stacks: CUPTI answered %s.", cupti.Describe(result));
  }
}

void WriteBacktrace(const char* cupti_name, uint32_t correlation) {
  if (!HasBacktrace(cupti_name)) return;
  const ThreadScope thread;
  // The driver calls within a runtime call share its id.
  if (!thread || thread->last_backtrace == correlation) return;
  thread->last_backtrace = correlation;
  if (WriteStack(thread.get(), false)) {
    thread->writer.Write(wire::Backtrace{.correlation = correlation, .time_ns = MonotonicNs()});
  }
}

}  // namespace warpline::collector
