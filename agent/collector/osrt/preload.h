// The library that the agent and the launcher preload for `--trace osrt`.
#pragma once

namespace warpline::wire {

// The collector with the wrappers added. It lies beside the collector, and takes its place for CUDA
// and NVTX too, so that a process has one connection.
constexpr const char* kOsrtFile = "libwarpline_osrt.so";

}  // namespace warpline::wire
