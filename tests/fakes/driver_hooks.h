// The side of the fake CUPTI that the fake CUDA program drives, as the driver does the real one.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>

namespace warpline::fakes {

struct ApiCall {
  // 0 for a call straight into the driver.
  CUpti_CallbackId runtime_id = 0;
  CUpti_CallbackId driver_id = 0;
  const void* driver_params = nullptr;
  uint32_t result = 0;
  // Of a launch.
  const char* kernel = nullptr;
  // Null for the usual one.
  CUcontext context = nullptr;
  // Runs between the call's two callbacks.
  void (*effect)() = nullptr;
};

// What the fake's streams point at.
struct Stream {
  uint32_t id;
  bool capturing = false;
};

struct DriverHooks {
  uint64_t (*now)();
  void (*call)(const ApiCall& call, uint32_t correlation);
  // Does nothing unless the record's kind is enabled.
  void (*emit)(const void* record, size_t bytes);
  // The next record starts a new buffer.
  void (*seal_buffer)();
  // From now on buffers hold running work, so only a forced flush returns them.
  void (*stall)();
  // Another client registers its buffer callbacks, and gets the buffers that are out.
  void (*take_over)();
  void (*drop)(size_t records);
  void (*step_clock)(int64_t ns);
  void (*resource)(CUpti_CallbackId id);
  bool (*is_tracing)();
  bool (*is_flushed)();
  bool (*during_init)();
};

// The name of the DriverHooks that the library exports.
constexpr const char* kDriverHooksSymbol = "kFakeDriverHooks";
extern "C" const DriverHooks kFakeDriverHooks;

}  // namespace warpline::fakes
