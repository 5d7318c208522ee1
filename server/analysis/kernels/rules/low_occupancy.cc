// The kernel waits, and a multiprocessor holds too few warps to work meanwhile.
#include <algorithm>

#include "server/analysis/kernels/occupancy.h"
#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {
namespace {

constexpr double kLowOccupancy = 50;
constexpr double kLeastAchievedShare = 0.5;
// With so many issue slots used, the few warps have independent work enough.
constexpr double kFedSchedulers = 50;
// Tensor core kernels trade warps for large tiles on purpose.
constexpr double kTensorKernel = 20;
constexpr uint32_t kRegistersOfMultiprocessor = 65536;
constexpr double kWorthAnotherBlockSize = 1.25;

// The nearest size that gives the most.
std::string BetterBlockSize(const Case& seen, const v1::Occupancy& now) {
  v1::Occupancy curve;
  AddBlockSizeCurve(seen.gpu, seen.launch, &curve);
  const auto distance = [&](const v1::Occupancy::Point& point) {
    return std::abs(int64_t{point.block_threads()} - now.block_threads());
  };
  const v1::Occupancy::Point* best = nullptr;
  for (const v1::Occupancy::Point& point : curve.by_block_size()) {
    if (best == nullptr || std::pair(point.percent(), -distance(point)) >
                               std::pair(best->percent(), -distance(*best))) {
      best = &point;
    }
  }
  if (best == nullptr || best->percent() < kWorthAnotherBlockSize * now.theoretical_percent())
    return "";
  return Format(" Blocks of {} threads{} would reach {}.", best->block_threads(),
                now.limiter() == "shared_memory" ? " with the same shared memory" : "",
                Percent(best->percent()));
}

// The most shared memory with which twice as many blocks fit, in KiB.
std::string SmallerSharedMemory(const Case& seen, const v1::Occupancy& now) {
  v1::KernelLaunch smaller = seen.launch;
  const uint64_t bytes = uint64_t{smaller.static_shared_bytes()} + smaller.dynamic_shared_bytes();
  smaller.set_static_shared_bytes(0);
  for (uint32_t kib = std::min<uint64_t>(bytes / 1024, 256); kib > 0; --kib) {
    smaller.set_dynamic_shared_bytes(kib * 1024);
    const std::optional<v1::Occupancy> then = TheoreticalOccupancy(seen.gpu, smaller);
    if (then && then->blocks() >= 2 * now.blocks()) {
      return Format(": {} KiB would give {}", kib, Percent(then->theoretical_percent()));
    }
  }
  return "";
}

std::string FewerRegisters(const v1::Occupancy& now) {
  const uint32_t warps_of_block = (now.block_threads() + 31) / 32;
  const uint32_t blocks = now.blocks() + std::max(1U, now.blocks() / 2);
  const uint64_t wanted = uint64_t{blocks} * warps_of_block;
  if (wanted == 0 || wanted > now.max_warps()) return "";
  // Registers are handed out in eights, by each of four schedulers for its share of the warps.
  const uint64_t warps = (wanted + 3) / 4 * 4;
  const uint64_t registers = kRegistersOfMultiprocessor / (32 * warps) / 8 * 8;
  return Format(" __launch_bounds__({}, {}) caps them at {}; check that they do not spill then.",
                now.block_threads(), blocks, registers);
}

void ExplainLimiter(const Case& seen, const v1::Occupancy& now, Fault* fault) {
  const auto sized = [&](const char* what, double size, const std::string& text) {
    return size > 0 ? Format("{} ({})", what, text) : what;
  };
  std::string cause = "The block size";
  if (now.limiter() == "shared_memory") {
    const double bytes = seen.OrZero("static_shared") + seen.OrZero("dynamic_shared");
    cause = sized("Shared memory", bytes, Bytes(bytes) + " a block");
    fault->advice = Format("Use less shared memory a block{}.", SmallerSharedMemory(seen, now));
  } else if (now.limiter() == "registers") {
    const double registers = seen.OrZero("registers");
    cause = sized("The register count", registers, Count(registers) + " a thread");
    fault->advice =
        "Use fewer registers: unroll less, or keep fewer values live." + FewerRegisters(now);
  } else if (now.limiter() == "blocks") {
    cause = "The hardware's limit on blocks";
    fault->advice = Format("Use larger blocks than {} threads.", now.block_threads());
  } else {
    fault->advice = "Choose a block size that divides a multiprocessor's threads evenly.";
  }
  fault->advice += BetterBlockSize(seen, now);
  fault->evidence =
      Format("{} allows {} block{} on a multiprocessor, which is {} of its {} warps. ", cause,
             now.blocks(), now.blocks() == 1 ? "" : "s", now.warps(), now.max_warps());
}

}  // namespace

std::optional<Fault> FindLowOccupancy(const Case& seen) {
  if (seen.bound != v1::BOUND_LATENCY || seen.OrZero("issue_slots") >= kFedSchedulers ||
      seen.OrZero("pipe_tensor") >= kTensorKernel) {
    return std::nullopt;
  }
  const std::optional<double> theoretical = seen.figures["theoretical_occupancy"];
  const std::optional<double> achieved = seen.figures["achieved_occupancy"];
  if (!theoretical) return std::nullopt;
  const double occupancy = achieved.value_or(*theoretical);
  Fault fault = {.title = "Too few warps to hide latency",
                 .weight = (1 - occupancy / 100) * (1 - seen.Busiest() / 100) * 0.8};
  const auto& limits = seen.figures.occupancy();
  const bool capped = *theoretical < kLowOccupancy ||
                      (*theoretical <= kLowOccupancy && limits && limits->limiter() == "blocks");
  if (capped && limits) {
    ExplainLimiter(seen, *limits, &fault);
  } else if (capped) {
    fault.advice =
        "Use fewer registers or less shared memory, or another block size. The report does not say "
        "which of them is the limit.";
  } else if (occupancy < kLeastAchievedShare * *theoretical &&
             seen.figures["waves"].value_or(1) >= 1) {
    fault.advice =
        "There is room for more warps, but it stays empty. Either blocks end faster than new ones "
        "start, so give each thread more work with a grid-stride loop; or a few warps or blocks "
        "outlast the rest, so share the work more evenly.";
  } else {
    return std::nullopt;
  }
  fault.evidence += Format("Occupancy is {} in theory{}.", Percent(*theoretical),
                           achieved ? Format(" and {} as measured", Percent(*achieved)) : "");
  return fault;
}

}  // namespace warpline::server::kernels
