// What the counter probe and the list of metrics both need of CUPTI and CUDA.
#pragma once

#include <cstdint>
#include <string>

#include "agent/host/shared_library.h"

namespace warpline::agent {

// Whether it has the range profiler and the host API, which came with CUDA 12.6.
bool HasRangeProfiler(const SharedLibrary& cupti);

// Loads the libnvperf_host.so beside a CUPTI. CUPTI asks the loader for it by its bare name, so
// without this it would find another toolkit's, or none.
bool LoadPerfLibrary(const std::string& cupti_path);

// Returns cuInit's result. Only the first call, from any thread, takes time.
int StartCuda();

}  // namespace warpline::agent
