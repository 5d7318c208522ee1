#include "agent/collector/counters/selector.h"

#include "agent/collector/counters/range_filter.h"
#include "agent/collector/hash.h"

namespace warpline::collector {
namespace {

bool IsSameShape(const wire::LaunchShape& a, const wire::LaunchShape& b) {
  return a.grid == b.grid && a.block == b.block &&
         a.registers_per_thread == b.registers_per_thread &&
         a.dynamic_shared_bytes == b.dynamic_shared_bytes;
}

uint64_t HashOf(const Launch& launch) {
  const std::array parts = {HashText(launch.name), HashText(AsText(&launch.shape, 1))};
  return HashText(AsText(parts.data(), parts.size()));
}

}  // namespace

bool Selector::PassesVerdict(AgentLine* agent, Launch* launch) {
  Kernel* kernel = kernels_.Find(HashText(launch->name));
  if (kernel == nullptr) {
    agent->CountMissed(wire::kMissedPastCount);
    return false;
  }
  if (!kernel->asked) *kernel = {true, agent->Ask(launch->name).value_or(wire::Verdict{})};
  wire::Verdict& verdict = kernel->verdict;
  if (!verdict.wanted || !range_filter::Passes(agent->options())) return false;
  launch->ReadResources();
  if (verdict.only_shape && !IsSameShape(verdict.shape, launch->shape)) return false;
  if (verdict.skip == 0) return true;
  --verdict.skip;
  return false;
}

bool Selector::Choose(AgentLine* agent, Launch* launch, bool can_measure) {
  const wire::CounterOptions& options = agent->options();
  if (agent->broken() || !PassesVerdict(agent, launch)) return false;
  if (skipped_ < options.launch_skip) {
    ++skipped_;
    return false;
  }
  uint32_t* of_shape = options.per_shape != 0 ? shapes_.Find(HashOf(*launch)) : nullptr;
  if (of_shape != nullptr && *of_shape == options.per_shape) return false;
  if (exhausted(*agent)) {
    if (of_shape == nullptr || *of_shape == 0) agent->CountMissed(wire::kMissedPastCount);
    if (of_shape != nullptr) *of_shape = options.per_shape;
    return false;
  }
  if (!can_measure) {
    agent->CountMissed(wire::kMissedDuringCapture);
    return false;
  }
  if (of_shape != nullptr) ++*of_shape;
  ++taken_;
  return true;
}

}  // namespace warpline::collector
