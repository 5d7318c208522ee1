// Why a warp did not issue an instruction, for the counters and the samples alike.
#pragma once

#include <span>
#include <string_view>

namespace warpline::server::kernels {

struct StallReason {
  // As in CUPTI's metric names.
  const char* id;
  const char* label;
  const char* definition;
  bool on_every_chip = true;
};

std::span<const StallReason> StallReasons();
// Also by the names that only samples use. Null if it is unknown.
const StallReason* FindStallReason(std::string_view id);

}  // namespace warpline::server::kernels
