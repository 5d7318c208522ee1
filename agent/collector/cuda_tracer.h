// When CUDA is traced. A run that starts the program traces from the driver's call at cuInit, on a
// thread that this starts; an attached session drives these steps from its own.
#pragma once

#include "agent/collector/protocol.h"
#include "common/clock.h"

namespace warpline::collector::tracer {

// What a killed program can lose, at most, of the work that has ended.
constexpr int64_t kFlushPeriodNs = 100 * kMillisecond;

// `cupti_fd`, unless negative, holds a libcupti for a process that finds no other.
void Start(wire::SharedMemory* memory, int cupti_fd);
// These two do nothing unless Start has succeeded.
void Flush();
// Lets running work finish, flushes it, and takes CUPTI out of the program's way.
void End();

// Whether the thread for the run that started the program is still at work.
bool HasWorker();

// Returns false, as early as possible, if the capture's end comes first.
bool SleepUntil(wire::Control* control, int64_t time_ns);

}  // namespace warpline::collector::tracer
