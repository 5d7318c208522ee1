// Left out of a build of the command line alone, which needs no libiberty.
#pragma once

#include <string>

namespace warpline {

// The name itself if it is not a mangled C++ name, or would come to more than 64 KiB.
std::string Demangle(const std::string& name);

}  // namespace warpline
