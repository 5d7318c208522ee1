#include "agent/collector/counters/meter.h"

#include "agent/collector/thread_state.h"

namespace warpline::collector {
namespace {

bool IsSampling(const AgentLine& agent) { return agent.options().mode == wire::Mode::kSamples; }

// An error here is one that stays with the context, so the program still meets it.
bool WaitForGpu() {
  if (profiler.CtxSynchronize() == CUDA_SUCCESS) return true;
  WriteNote("The program's work on the GPU failed, so later kernels could not be measured.");
  return false;
}

}  // namespace

bool Meter::Begin(AgentLine* agent, const Launch& launch, uint64_t index) {
  uint32_t device = 0;
  profiler.GetDeviceId(launch.context, &device);
  agent->Write(wire::Measuring{.device = device, .launch = index, .shape = launch.shape},
               launch.name);
  agent->control().measuring_since_ns = MonotonicNs();
  if (!agent->broken() && WaitForGpu() && Start(agent, launch.context, device)) return true;
  Finish(agent, false);
  return false;
}

bool Meter::Start(AgentLine* agent, CUcontext context, uint32_t device) {
  // CUPTI starts threads, and the program's signals must not be delivered to them.
  const BlockSignals block_signals;
  if (context_ != context) {
    Release();
    context_ = context;
    const bool acquired = IsSampling(*agent) ? sampler_.Acquire(agent, context)
                                             : counters_.Acquire(*agent, context, device);
    if (!acquired) return false;
  }
  return IsSampling(*agent) ? sampler_.Start() : counters_.Start();
}

void Meter::End(AgentLine* agent, bool launched) {
  if (!launched) WriteNote("A launch that was to be measured returned an error.");
  Finish(agent, launched && WaitForGpu() &&
                    (IsSampling(*agent) ? sampler_.Stop(agent) : counters_.Stop(agent)));
}

void Meter::Finish(AgentLine* agent, bool succeeded) {
  if (!succeeded) {
    agent->CountMissed(wire::kMissedFailure);
    Release();
  }
  last_used_ns_ = MonotonicNs();
  agent->control().measuring_since_ns = 0;
}

void Meter::Release() {
  counters_.Release();
  sampler_.Release();
  context_ = nullptr;
}

}  // namespace warpline::collector
