// What the fake GPUs are doing, for NVML and the PM sampler alike.
//
// FAKE_GPU_STATE names a file of words such as `active=80 power=350`, which a test may replace at
// any time. `1.active=5` holds for GPU 1 alone, and a later word beats an earlier one.
//
// active       percent; 0 unless it is given
// power        watts
// temperature  °C
// memory       bytes in use
// throttle     NVML's bits, in decimal
// skew         seconds by which the PM sampler's clock is ahead
// overflow     1 makes the PM sampler's buffer overflow
#pragma once

#include <fstream>

#include "tests/fakes/machine.h"

namespace warpline::fakes {

inline double StateOf(size_t gpu, const std::string& name, double otherwise) {
  std::ifstream file(Setting("FAKE_GPU_STATE"));
  for (std::string word; file >> word;) {
    if (word.starts_with(name + "=") || word.starts_with(std::to_string(gpu) + "." + name + "=")) {
      otherwise = std::stod(word.substr(word.find('=') + 1));
    }
  }
  return otherwise;
}

// With FAKE_UUID_END.
inline std::string UuidOf(const Gpu& gpu) {
  std::string uuid = gpu.uuid;
  const std::string end = Setting("FAKE_UUID_END");
  return uuid.replace(uuid.size() - end.size(), end.size(), end);
}

}  // namespace warpline::fakes
