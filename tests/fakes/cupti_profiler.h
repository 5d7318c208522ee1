// What the parts of the fake CUPTI share.
#pragma once

#include <cupti.h>

#include <string>
#include <string_view>

namespace warpline::fakes {

// The code of the one module.
constexpr std::string_view kModule = "a cubin with a .debug_line section";

// Adds a line to FAKE_CUPTI_LOG.
CUptiResult Log(const std::string& event, const std::string& detail = "");
// Between the launch's two callbacks.
void ShowLaunchToProfiler(const char* name, uint32_t blocks);

// Whether a process is PM sampling the GPU that CUDA gives this number.
bool IsBeingSampled(size_t device);
// False unless `image` is the PM sampler's.
bool EvaluatePmSample(const uint8_t* image, size_t sample, const char* name, double* value);

}  // namespace warpline::fakes
