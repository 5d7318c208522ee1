// The host that the fakes agree on.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace warpline::fakes {

struct Gpu {
  const char* name;
  // Every byte of the UUID.
  char uuid_byte;
  const char* uuid;
  uint64_t memory_bytes;
};

constexpr std::array<Gpu, 2> kGpus = {{
    {"Fake GPU A", 0x11, "GPU-11111111-1111-1111-1111-111111111111", uint64_t{80} << 30},
    {"Fake GPU B", 0x22, "GPU-22222222-2222-2222-2222-222222222222", uint64_t{40} << 30},
}};

inline std::string Setting(const char* variable, const char* otherwise = "") {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : otherwise;
}

}  // namespace warpline::fakes
