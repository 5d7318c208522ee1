#pragma once

#include <pthread.h>

#include "agent/collector/counters/meter.h"

namespace warpline::collector {

// What every watched call into one CUDA context passes through. Each context has its own, since a
// kernel on one GPU may be waiting for a launch on another.
struct ContextGate {
  // Never null. Contexts past the limit share the last gate, which then measures nothing.
  static ContextGate* Of(CUcontext context);
  static std::span<ContextGate> All();

  bool can_measure() const { return this != &All().back(); }

  // Null while the gate is free.
  std::atomic<CUcontext> context = nullptr;
  // A call holds this from entry to exit: alone if it is measured, and otherwise shared, so that a
  // launch that blocks holds up no other.
  pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  Meter meter;
};

}  // namespace warpline::collector
