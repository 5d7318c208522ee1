#include "agent/collector/counters/watcher.h"

#include <algorithm>
#include <utility>

#include "agent/collector/counters/context_gate.h"
#include "agent/collector/counters/range_filter.h"
#include "agent/collector/counters/selector.h"

namespace warpline::collector::watcher {
namespace {

// Counters that lie unused for this long are given back, to other processes and to full speed.
constexpr int64_t kIdleNs = kSecond;

constexpr auto kGraphCallIds = std::to_array<CUpti_CallbackId>(
    {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz});
// The first parameter of each is the stream.
constexpr auto kCaptureCallIds = std::to_array<CUpti_CallbackId>({
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
    CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz,
});

// The watched call that a thread is in.
struct Call {
  // CUPTI and the driver may make calls of their own inside it.
  uint32_t depth;
  ContextGate* gate;
  bool measuring;
  bool was_capturing;
};

constinit thread_local Call current_call{};
std::atomic<bool> is_active;
std::atomic<bool> is_exhausted;
std::atomic<uint64_t> launch_count;
// Waiting for the GPU while any stream is being captured would break that capture.
std::atomic<int32_t> open_captures;

// Its lock comes after a gate's, and guards the other two as well.
constinit AgentLine agent;
constinit Selector selector;
constinit SourceMap sources;

bool Has(std::span<const CUpti_CallbackId> ids, CUpti_CallbackId id) {
  return std::ranges::find(ids, id) != ids.end();
}

void Release(ContextGate* gate) {
  if (!gate->meter.holds_counters()) return;
  pthread_rwlock_wrlock(&gate->lock);
  gate->meter.Release(&agent);
  pthread_rwlock_unlock(&gate->lock);
}

bool Choose(Launch* launch) {
  if (!is_active || launch->name.empty()) return false;
  agent.Take();
  const bool chosen = selector.Choose(&agent, launch, open_captures <= 0);
  is_exhausted = selector.exhausted(agent);
  agent.Give();
  return chosen;
}

void EnterLaunch(ContextGate* gate, Launch launch) {
  if (!is_active) Release(gate);
  pthread_rwlock_rdlock(&gate->lock);
  // A captured launch only adds a node to a graph.
  if (IsCapturing(launch.stream)) return;
  const uint64_t index = launch_count.fetch_add(1);
  if (!Choose(&launch)) return;
  if (!gate->can_measure()) return agent.CountMissed(wire::kMissedFailure);
  pthread_rwlock_unlock(&gate->lock);
  pthread_rwlock_wrlock(&gate->lock);
  if (open_captures > 0) return agent.CountMissed(wire::kMissedDuringCapture);
  current_call.measuring = gate->meter.Begin(&agent, launch, index);
}

bool IsItsStreamCapturing(const CUpti_CallbackData& call) {
  return IsCapturing(MeantStream(call, *static_cast<const CUstream*>(call.functionParams)));
}

void Enter(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  ContextGate* gate = current_call.gate = ContextGate::Of(call.context);
  if (Has(LaunchCallIds(), id)) return EnterLaunch(gate, Launch::Of(id, call));
  // Graphs are built and run as if there were no profiler.
  Release(gate);
  pthread_rwlock_rdlock(&gate->lock);
  if (Has(kCaptureCallIds, id)) {
    current_call.was_capturing = IsItsStreamCapturing(call);
  } else if (is_active && range_filter::Passes(agent.options())) {
    agent.CountMissed(wire::kMissedGraph);
  }
}

void Exit(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  ContextGate* gate = current_call.gate;
  if (Has(kCaptureCallIds, id)) {
    const int change = int{IsItsStreamCapturing(call)} - int{current_call.was_capturing};
    // A capture may have begun before the watch did.
    if (change > 0 || open_captures > 0) open_captures += change;
  }
  if (std::exchange(current_call.measuring, false)) {
    const auto result = *static_cast<const CUresult*>(call.functionReturnValue);
    gate->meter.End(&agent, &sources, result == CUDA_SUCCESS);
    if (is_exhausted || !is_active) gate->meter.Release(&agent);
  }
  pthread_rwlock_unlock(&gate->lock);
}

void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    sources.AddModule(*static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor));
    return;
  }
  for (ContextGate& gate : ContextGate::All()) {
    if (gate.context == resource.context && current_call.depth == 0) Release(&gate);
  }
}

}  // namespace

bool Open(const CuptiApi* cupti, CUpti_SubscriberHandle subscriber, wire::SharedMemory* memory) {
  if (!profiler.Load(cupti)) return false;
  agent.Open(memory);
  pthread_atfork(nullptr, nullptr, [] {
    for (ContextGate& gate : ContextGate::All()) gate.meter.DropClaim();
  });
  for (const auto ids : {LaunchCallIds(), {kGraphCallIds}, {kCaptureCallIds}}) {
    for (const CUpti_CallbackId id : ids) {
      cupti->EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  }
  cupti->EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  if (agent.options().mode == wire::Mode::kSamples) {
    cupti->EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                          CUPTI_CBID_RESOURCE_MODULE_LOADED);
  }
  return true;
}

void SetActive(bool active) { is_active = active; }

void ReleaseUnused() {
  const auto is_unused = [](const Meter& meter) {
    return meter.holds_counters() && open_captures <= 0 &&
           (!is_active || is_exhausted || MonotonicNs() - meter.last_used_ns() > kIdleNs);
  };
  ++current_call.depth;
  for (ContextGate& gate : ContextGate::All()) {
    if (!is_unused(gate.meter) || pthread_rwlock_trywrlock(&gate.lock) != 0) continue;
    if (is_unused(gate.meter) && profiler.CtxSetCurrent(gate.context) == CUDA_SUCCESS) {
      gate.meter.Release(&agent);
      profiler.CtxSetCurrent(nullptr);
    }
    pthread_rwlock_unlock(&gate.lock);
  }
  --current_call.depth;
}

void OnCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    return OnResource(id, *static_cast<const CUpti_ResourceData*>(data));
  }
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (current_call.depth++ == 0) Enter(id, call);
  } else if (current_call.depth > 0) {
    if (current_call.depth == 1) Exit(id, call);
    --current_call.depth;
  }
}

}  // namespace warpline::collector::watcher
