// How people name NVTX ranges.
#pragma once

#include <string>
#include <string_view>

namespace warpline {

// A name with each run of digits as "#", so that "step 17" and "step 18" are one range that
// repeats.
std::string StemOf(std::string_view name);

// Whether `wanted` means this range. It is NAME, DOMAIN:NAME or NAME@DOMAIN, where NAME may be a
// stem.
bool NamesRange(std::string_view wanted, std::string_view domain, std::string_view name);

}  // namespace warpline
