#pragma once

#include <cstdint>
#include <string_view>

namespace warpline {

// The name of the one mark that a TRACK_KIND_MEMORY may hold.
inline constexpr std::string_view kProcessExitName = "Process exit";
// Its value if the agent could not see the process, which may have ended at any time before.
inline constexpr uint64_t kUnseenProcessExit = 1;

}  // namespace warpline
