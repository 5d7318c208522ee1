#include "agent/collector/counters/watcher.h"

#include <algorithm>

#include "agent/collector/counters/meter.h"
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
  bool measuring;
  bool was_capturing;
};

constinit thread_local Call current_call;
std::atomic<bool> is_active;
std::atomic<uint64_t> launch_count;
// Waiting for the GPU while any stream is being captured would break that capture.
std::atomic<int32_t> open_captures;

// Every watched call holds this from entry to exit: alone if it is measured, and otherwise shared,
// so that a launch that blocks holds up no other.
pthread_rwlock_t gpu_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
// With `gpu_lock` shared, this guards `agent` and `selector`. Holding that alone guards all three.
pthread_mutex_t choice_mutex = PTHREAD_MUTEX_INITIALIZER;
constinit AgentLine agent;
constinit Selector selector;
constinit Meter meter;

bool Has(std::span<const CUpti_CallbackId> ids, CUpti_CallbackId id) {
  return std::ranges::find(ids, id) != ids.end();
}

template <typename Condition>
void ReleaseIf(Condition condition) {
  if (meter.held_context() == nullptr || !condition()) return;
  pthread_rwlock_wrlock(&gpu_lock);
  if (condition()) meter.Release();
  pthread_rwlock_unlock(&gpu_lock);
}

bool Choose(Launch* launch) {
  if (!is_active || launch->name.empty()) return false;
  const Lock lock(&choice_mutex);
  return selector.Choose(&agent, launch, open_captures <= 0);
}

void EnterLaunch(Launch launch) {
  ReleaseIf([] { return !is_active || MonotonicNs() - meter.last_used_ns() > kIdleNs; });
  pthread_rwlock_rdlock(&gpu_lock);
  // A captured launch only adds a node to a graph.
  if (IsCapturing(launch.stream)) return;
  const uint64_t index = launch_count.fetch_add(1);
  if (!Choose(&launch)) return;
  pthread_rwlock_unlock(&gpu_lock);
  pthread_rwlock_wrlock(&gpu_lock);
  if (open_captures > 0) return agent.CountMissed(wire::kMissedDuringCapture);
  current_call.measuring = meter.Begin(&agent, launch, index);
}

void ExitLaunch(const CUpti_CallbackData& call) {
  if (!current_call.measuring) return;
  current_call.measuring = false;
  meter.End(&agent, *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS);
  if (selector.exhausted(agent)) meter.Release();
}

bool IsItsStreamCapturing(const CUpti_CallbackData& call) {
  return IsCapturing(MeantStream(call, *static_cast<const CUstream*>(call.functionParams)));
}

void Enter(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (Has(LaunchCallIds(), id)) return EnterLaunch(Launch::Of(id, call));
  // Graphs are built and run as if there were no profiler.
  ReleaseIf([] { return true; });
  pthread_rwlock_rdlock(&gpu_lock);
  if (Has(kCaptureCallIds, id)) {
    current_call.was_capturing = IsItsStreamCapturing(call);
  } else if (is_active && range_filter::Passes(agent.options())) {
    agent.CountMissed(wire::kMissedGraph);
  }
}

void Exit(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (Has(kCaptureCallIds, id)) {
    const int change = int{IsItsStreamCapturing(call)} - int{current_call.was_capturing};
    // A capture may have begun before the watch did.
    if (change > 0 || open_captures > 0) open_captures += change;
  }
  ExitLaunch(call);
  pthread_rwlock_unlock(&gpu_lock);
}

void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    meter.AddModule(*static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor));
  } else if (current_call.depth == 0) {
    ReleaseIf([&] { return meter.held_context() == resource.context; });
  }
}

}  // namespace

bool Open(const CuptiApi* cupti, CUpti_SubscriberHandle subscriber, wire::SharedMemory* memory) {
  if (!profiler.Load(cupti)) return false;
  agent.Open(memory);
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
