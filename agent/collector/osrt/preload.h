// How the agent and the launcher put libwarpline_osrt.so into a program.
#pragma once

#include <string>

namespace warpline::wire {

// The collector with the wrappers added. It lies beside the collector, and takes its place for CUDA
// and NVTX too, so that a process has one connection.
constexpr const char* kOsrtFile = "libwarpline_osrt.so";
constexpr const char* kUnpreloadableWarning =
    "OS calls are not traced, because LD_PRELOAD cannot name a path with a space or a colon, as "
    "that of libwarpline_osrt.so has.";

inline bool CanPreload(const std::string& path) {
  return path.find_first_of(" :") == std::string::npos;
}

// The program's own libraries stay in front, where a sanitizer's must be.
inline std::string WithPreload(const std::string& existing, const std::string& path) {
  return existing.empty() ? path : existing + ":" + path;
}

}  // namespace warpline::wire
