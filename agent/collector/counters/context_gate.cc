#include "agent/collector/counters/context_gate.h"

namespace warpline::collector {
namespace {

constinit std::array<ContextGate, 33> gates;

}  // namespace

std::span<ContextGate> ContextGate::All() { return gates; }

ContextGate* ContextGate::Of(CUcontext context) {
  if (context == nullptr) return &gates.back();
  for (ContextGate& gate : gates) {
    CUcontext owner = gate.context;
    if (owner == nullptr && gate.context.compare_exchange_strong(owner, context)) return &gate;
    if (owner == context) return &gate;
  }
  return &gates.back();
}

}  // namespace warpline::collector
