// Memory that grows with every step.
#pragma once

#include <span>
#include <vector>

#include "server/analysis/diagnosis/rule.h"
#include "server/analysis/memory/ledger.h"
#include "server/analysis/memory/sites.h"

namespace warpline::server {

struct Growth {
  int64_t grown_bytes() const { return bytes_per_step * (step_count - 1); }

  const memory::Space* space = nullptr;
  int64_t bytes_per_step = 0;
  int64_t step_count = 0;
  // From the first step's start to the last one's.
  TimeWindow time;
  // The mean on the GPU, or on the host if that is longer: the host may run ahead for a while.
  int64_t step_ns = 0;
  // One of the allocations that stay, and what its site adds; 0 if that is not steady by itself.
  const memory::Allocation* example = nullptr;
  int64_t site_bytes_per_step = 0;
};

// Fastest first, and without device memory that grows only to hold tensors.
std::vector<Growth> FindGrowths(const memory::Ledger& ledger, std::span<const Step> steps,
                                memory::Sites* sites);

// There is at least one.
Suspect SuspectOfGrowths(const memory::Ledger& ledger, std::span<const Growth> growths,
                         memory::Sites* sites);

}  // namespace warpline::server
