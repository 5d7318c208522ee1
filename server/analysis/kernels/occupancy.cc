#include "server/analysis/kernels/occupancy.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace warpline::server {
namespace {

constexpr uint64_t kThreadsInWarp = 32;
constexpr uint64_t kMostBlockThreads = 1024;
constexpr uint64_t kRegisterFile = 65536;
// A warp's registers come in multiples of this.
constexpr uint64_t kRegisterUnit = 256;
constexpr uint64_t kSharedKibibyte = 1024;

// What one multiprocessor holds. From the toolkit's cuda_occupancy.h and CCCL's table of
// architectures.
struct Architecture {
  uint32_t major;
  uint32_t minor;
  uint32_t warps;
  uint32_t blocks;
  uint32_t shared_kib;
  // Each has its share of the register file, and holds whole warps.
  uint32_t partitions = 4;
  uint64_t block_registers = kRegisterFile;
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {6, 0, 64, 32, 64, 2},
    {6, 1, 64, 32, 96},
    {6, 2, 64, 32, 64, 4, kRegisterFile / 2},
    {7, 0, 64, 32, 96},
    {7, 2, 64, 32, 96},
    {7, 5, 32, 16, 64},
    {8, 0, 64, 32, 164},
    {8, 6, 48, 16, 100},
    {8, 7, 48, 16, 164},
    {8, 8, 48, 16, 100},
    {8, 9, 48, 24, 100},
    {9, 0, 64, 32, 228},
    {10, 0, 64, 32, 228},
    // CUDA 12's name for 11.0.
    {10, 1, 48, 24, 228},
    {10, 3, 64, 32, 228},
    {11, 0, 48, 24, 228},
    {12, 0, 48, 24, 100},
    {12, 1, 48, 24, 100},
});

uint64_t WholeUnits(uint64_t amount, uint64_t unit) { return (amount + unit - 1) / unit * unit; }

uint32_t BlocksByRegisters(const Architecture& gpu, uint64_t registers, uint64_t warps) {
  const uint64_t most_registers = gpu.major < 7 ? 255 : 256;
  const uint64_t per_warp = WholeUnits(registers * kThreadsInWarp, kRegisterUnit);
  // A block must fit as if it filled four partitions evenly, even where there are two.
  if (registers > most_registers || per_warp * WholeUnits(warps, 4) > gpu.block_registers) return 0;
  return static_cast<uint32_t>(kRegisterFile / gpu.partitions / per_warp * gpu.partitions / warps);
}

// Nothing for a block that takes no shared memory.
std::optional<uint32_t> BlocksBySharedMemory(const Architecture& gpu, uint64_t bytes) {
  const bool reserves = gpu.major >= 8;
  const uint64_t taken =
      reserves ? WholeUnits(bytes + kSharedKibibyte, 128) : WholeUnits(bytes, 256);
  if (taken == 0) return std::nullopt;
  // Later GPUs let a kernel opt in to all of it, as one that was launched with more must have.
  if (gpu.major < 7 && taken > 48 * kSharedKibibyte) return 0;
  return static_cast<uint32_t>(gpu.shared_kib * kSharedKibibyte / taken);
}

v1::Occupancy OccupancyWith(const Architecture& gpu, const v1::KernelLaunch& launch,
                            uint32_t threads) {
  const auto warps = static_cast<uint32_t>(WholeUnits(threads, kThreadsInWarp) / kThreadsInWarp);
  v1::Occupancy occupancy;
  const auto add_limit = [&](const char* resource, uint32_t blocks) {
    v1::Occupancy::Limit* limit = occupancy.add_limits();
    limit->set_resource(resource);
    limit->set_blocks(blocks);
  };
  add_limit("warps", threads > kMostBlockThreads ? 0 : gpu.warps / warps);
  add_limit("blocks", gpu.blocks);
  add_limit("registers", BlocksByRegisters(gpu, launch.registers_per_thread(), warps));
  const uint64_t shared = uint64_t{launch.static_shared_bytes()} + launch.dynamic_shared_bytes();
  if (const auto blocks = BlocksBySharedMemory(gpu, shared)) add_limit("shared_memory", *blocks);
  FindLimiters(&occupancy);

  occupancy.set_block_threads(threads);
  occupancy.set_warps(occupancy.blocks() * warps);
  occupancy.set_max_warps(gpu.warps);
  occupancy.set_theoretical_percent(100.0 * occupancy.warps() / gpu.warps);
  return occupancy;
}

const Architecture* ArchitectureOf(const v1::Gpu& gpu) {
  const auto* found = std::ranges::find_if(kArchitectures, [&](const Architecture& known) {
    return known.major == gpu.compute_major() && known.minor == gpu.compute_minor();
  });
  return found == kArchitectures.end() ? nullptr : found;
}

}  // namespace

std::optional<v1::Occupancy> TheoreticalOccupancy(const v1::Gpu& gpu,
                                                  const v1::KernelLaunch& launch) {
  const Architecture* architecture = ArchitectureOf(gpu);
  // An imported file may claim any dimensions.
  uint64_t threads = launch.block_x();
  for (const uint32_t side : {launch.block_y(), launch.block_z()}) {
    threads = std::min<uint64_t>(threads * side, UINT32_MAX);
  }
  if (architecture == nullptr || threads == 0 || launch.registers_per_thread() == 0) {
    return std::nullopt;
  }
  return OccupancyWith(*architecture, launch, static_cast<uint32_t>(threads));
}

void FindLimiters(v1::Occupancy* occupancy) {
  occupancy->set_blocks(
      std::ranges::min_element(occupancy->limits(), {}, &v1::Occupancy::Limit::blocks)->blocks());
  for (const v1::Occupancy::Limit& limit : occupancy->limits()) {
    if (limit.blocks() == occupancy->blocks()) occupancy->add_limiters(limit.resource());
  }
  occupancy->set_limiter(occupancy->limiters(0));
}

void AddBlockSizeCurve(const v1::Gpu& gpu, const v1::KernelLaunch& launch,
                       v1::Occupancy* occupancy) {
  if (!TheoreticalOccupancy(gpu, launch)) return;
  const Architecture& architecture = *ArchitectureOf(gpu);
  for (uint32_t threads = kThreadsInWarp; threads <= kMostBlockThreads; threads += kThreadsInWarp) {
    v1::Occupancy::Point* point = occupancy->add_by_block_size();
    point->set_block_threads(threads);
    point->set_percent(OccupancyWith(architecture, launch, threads).theoretical_percent());
  }
}

}  // namespace warpline::server
