#pragma once

#include <cstdint>

#include "common/clock.h"

namespace warpline::server {

// What callers may ask of the server. 0 turns a limit off.
struct Limits {
  // For a server that has one caller, who started it.
  static Limits None() { return {0, 0, 0, 0, 0}; }

  // Calls a second, for each caller.
  uint32_t rate = 1000;
  int64_t query_ns = 300 * kSecond;
  // In progress at once.
  uint32_t calls = 512;
  uint32_t connections = 10'000;
  // How long a connection may be silent, and an HTTP request or response may take to travel.
  int64_t idle_ns = 60 * kSecond;
};

}  // namespace warpline::server
