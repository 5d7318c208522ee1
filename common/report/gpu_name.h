#pragma once

#include <string>

#include "warpline/v1/report.pb.h"

namespace warpline {

// The number by which people know a GPU.
inline uint32_t NumberOfGpu(const v1::Gpu& gpu) {
  return gpu.has_ordinal() ? gpu.ordinal() : gpu.id();
}

// "0", or "HOST:0" in a merged report, where numbers repeat. `--gpu` takes it.
inline std::string ShortNameOfGpu(const v1::Gpu& gpu) {
  return (gpu.host().empty() ? "" : gpu.host() + ":") + std::to_string(NumberOfGpu(gpu));
}

}  // namespace warpline
