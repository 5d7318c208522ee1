// A warp's global accesses touch sectors that it mostly does not use.
#include <algorithm>

#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {
namespace {

// What neighbouring floats need. Fewer sectors with unused bytes are a broadcast, which is cheap.
constexpr double kSectorsOfFloats = 4;
// What neighbouring float4s need, and so the most that a request can use fully.
constexpr double kSectorsOfWidest = 16;
constexpr double kMostMeasuredUse = 0.6;
constexpr double kMostBoundedUse = 0.8;
constexpr double kLeastWasteShare = 0.2;
constexpr double kLeastWastedSectorsPerCycle = 0.02;
constexpr double kLeastDramExcess = 1.25;

struct SectorWaste {
  std::string evidence;
  // Of all sectors that L1 was asked for.
  double share = 0;
};

// `access` is "load" or "store", and `dram` the figure of its traffic there.
std::optional<SectorWaste> WasteOf(const Case& seen, const std::string& access, const char* dram) {
  const double per_request = seen.OrZero("sectors_per_" + access);
  if (per_request <= kSectorsOfFloats + 0.5) return std::nullopt;
  // It reads 0 for asynchronous copies, which it does not cover.
  const double measured = seen.OrZero(access + "_efficiency") / 100;
  const double use = measured > 0 ? measured : kSectorsOfWidest / per_request;
  if (use > (measured > 0 ? kMostMeasuredUse : kMostBoundedUse)) return std::nullopt;

  SectorWaste waste = {
      Format(
          "A global {} touches {:.1f} sectors a request, and the threads use {}{} of those bytes.",
          access, per_request, measured > 0 ? "" : "at most ", Percent(100 * use)),
      1 - use};
  const double sectors = seen.OrZero("global_" + access + "_sectors");
  if (sectors <= 0) return waste;
  const double wasted = sectors * (1 - use);
  waste.share = wasted / (seen.OrZero("global_load_sectors") + seen.OrZero("global_store_sectors") +
                          seen.OrZero("local_load_sectors") + seen.OrZero("local_store_sectors"));
  if (waste.share < kLeastWasteShare ||
      seen.PerCycle(wasted).value_or(1) < kLeastWastedSectorsPerCycle) {
    return std::nullopt;
  }
  // Where later requests use the rest of each sector, the caches keep the waste from DRAM.
  const double useful_bytes = 32 * sectors * use;
  const std::optional<double> moved = seen.figures[dram];
  if (seen.DramLimits() && moved) {
    if (*moved < kLeastDramExcess * useful_bytes) return std::nullopt;
    waste.evidence += Format(" DRAM moves {} for {}{} that are wanted.", Bytes(*moved),
                             measured > 0 ? "" : "at most ", Bytes(useful_bytes));
  }
  return waste;
}

}  // namespace

std::optional<Fault> FindUncoalesced(const Case& seen) {
  if (seen.bound == v1::BOUND_COMPUTE && seen.OrZero("memory_throughput") < kNearLimitPercent) {
    return std::nullopt;
  }
  const std::optional<SectorWaste> loads = WasteOf(seen, "load", "dram_read");
  const std::optional<SectorWaste> stores = WasteOf(seen, "store", "dram_written");
  if (!loads && !stores) return std::nullopt;
  Fault fault = {
      .title = Format("Global {} are not coalesced", !stores ? "loads"
                                                     : loads ? "loads and stores"
                                                             : "stores"),
      .advice =
          "Make neighbouring threads touch neighbouring addresses: let threadIdx.x run along the "
          "innermost dimension, and keep a structure of arrays instead of an array of structures. "
          "Where the order must differ, as in a transpose, pass a tile through shared memory.",
      .stalls = {"long_scoreboard", "lg_throttle"}};
  if (!loads) fault.stalls = {"lg_throttle"};
  for (const std::optional<SectorWaste>& waste : {loads, stores}) {
    if (!waste) continue;
    fault.evidence += (fault.evidence.empty() ? "" : " ") + waste->evidence;
    fault.weight = std::min(1.0, fault.weight + waste->share);
  }
  return fault;
}

}  // namespace warpline::server::kernels
