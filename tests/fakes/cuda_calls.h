// How the fake CUDA program tells the fake CUPTI of its calls and their effects.
#pragma once

#include <dlfcn.h>

#include <atomic>

#include "tests/fakes/driver_hooks.h"

namespace warpline::fakes {

inline std::atomic<uint32_t> last_correlation;

// Null until something else has loaded CUPTI.
inline const DriverHooks* Cupti() {
  static const DriverHooks* hooks;
  for (const char* name : {"libcupti.so.13", "libcupti.so.12"}) {
    if (hooks != nullptr) break;
    if (void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) {
      hooks = static_cast<const DriverHooks*>(dlsym(library, kDriverHooksSymbol));
    }
  }
  return hooks;
}

inline uint64_t Now() { return Cupti() != nullptr ? Cupti()->now() : 0; }

// Returns its correlation id.
inline uint32_t Call(const ApiCall& call) {
  const uint32_t correlation = ++last_correlation;
  if (Cupti() != nullptr) Cupti()->call(call, correlation);
  return correlation;
}

template <typename Record>
void Emit(const Record& record) {
  if (Cupti() != nullptr) Cupti()->emit(&record, sizeof record);
}

}  // namespace warpline::fakes
