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

}  // namespace warpline::fakes
