// Numbers for people: three significant digits and a unit.
#pragma once

#include <cstdint>
#include <string>

namespace warpline {

std::string FormatDuration(double ns);
inline std::string FormatDuration(int64_t ns) { return FormatDuration(static_cast<double>(ns)); }
std::string FormatBytes(uint64_t bytes);
// "1,234,567"
std::string FormatCount(uint64_t count);
// "+1.5", "-0.2", and "0.0" for what rounds to nothing.
std::string FormatChange(double change);
// "1 copy", "2 copies"
std::string CountOf(uint64_t count, const char* one, const char* many);
// "2026-03-14 09:26:53", in local time.
std::string FormatLocalTime(int64_t unix_ns);

}  // namespace warpline
