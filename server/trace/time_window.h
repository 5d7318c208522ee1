#pragma once

#include <cstdint>

namespace warpline::server {

struct TimeWindow {
  int64_t length_ns() const { return end_ns - start_ns; }
  bool operator==(const TimeWindow&) const = default;

  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

}  // namespace warpline::server
