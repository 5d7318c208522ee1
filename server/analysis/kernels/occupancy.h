// How many of a kernel's warps fit on a multiprocessor, from its launch alone.
#pragma once

#include <optional>

#include "warpline/v1/kernels.pb.h"
#include "warpline/v1/report.pb.h"

namespace warpline::server {

// All but `by_block_size` and `achieved_percent`. `blocks` is what
// cudaOccupancyMaxActiveBlocksPerMultiprocessor gives for a kernel with no carve-out preference,
// clusters or named barriers, none of which a report holds; it is 0 for a launch that cannot run.
// Of equal limits the limiter is the first of warps, blocks, registers and shared_memory, so that
// it names what the kernel uses only where using less could help.
// Nothing if the architecture, the registers or the block are unknown.
std::optional<v1::Occupancy> TheoreticalOccupancy(const v1::Gpu& gpu,
                                                  const v1::KernelLaunch& launch);

// Sets `blocks`, `limiter` and `limiters` from `limits`, which must not be empty.
void FindLimiters(v1::Occupancy* occupancy);

// Fills `by_block_size` for every whole number of warps. Leaves it empty where
// TheoreticalOccupancy gives nothing.
void AddBlockSizeCurve(const v1::Gpu& gpu, const v1::KernelLaunch& launch,
                       v1::Occupancy* occupancy);

}  // namespace warpline::server
