// What some ranks' GPUs did, and waited for, in some of their steps.
#pragma once

#include "server/analysis/diagnosis/idle.h"
#include "server/analysis/diagnosis/rule.h"

namespace warpline::server {

struct Doings {
  struct Sum {
    int64_t count = 0;
    int64_t time_ns = 0;
  };
  using Sums = std::map<std::string_view, Sum>;
  struct HostPiece {
    IdlePiece piece;
    // The range, operator or call; empty if there is none.
    std::string_view name;
  };

  // As in v1::GpuTime, but of the rank's own work, should it share its GPU.
  int64_t compute_ns = 0;
  int64_t copy_ns = 0;
  int64_t idle_ns = 0;
  Sums kernels;
  Sums copies;
  // The idle time that the host caused.
  Sums host;
  std::vector<HostPiece> host_pieces;
};

// The windows are on each place's own clock.
Doings DoingsOf(const Case& seen, const std::map<Place, Windows>& windows);

// The name with most time in `own` beyond that in `other`; empty if there is none.
std::string_view LargestExcess(const Doings::Sums& own, const Doings::Sums& other);
Doings::Sum SumNamed(const Doings::Sums& sums, std::string_view name);

}  // namespace warpline::server
