#pragma once

#include <string_view>

namespace warpline {

// In a report that traced memory after a delay, or from cudaProfilerStart on. Its events alone
// cannot show that, so a comparison looks for this note: its words are part of the format.
inline constexpr std::string_view kLateMemoryNote =
    "The capture began after the program did, so it lacks the memory that was allocated earlier.";

}  // namespace warpline
