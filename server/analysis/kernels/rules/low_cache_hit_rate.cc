// The kernel reads data more than once, and the caches have mostly lost it by then.
//
// Counters do not know addresses. What tells this from streaming, where nothing can hit, is that
// some reads do hit in L2.
#include <algorithm>

#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {
namespace {

constexpr double kLeastReuse = 0.05;
constexpr double kLeastShareFromDram = 0.6;
// A kernel that writes about as much as it reads is taken to stream.
constexpr double kLeastReadsPerWrite = 8;
// For hit rates alone, which count stores too.
constexpr double kMostL1HitRate = 20;
constexpr double kLeastL2HitRate = 10;
constexpr double kMostL2HitRate = 30;

std::optional<std::string> MissesInTraffic(const Case& seen, double loaded, double from_l2,
                                           double from_dram) {
  // Bulk copies fetch from L2 without a load, and their hits are those of a small operand.
  if (from_l2 <= 0 || from_l2 > 1.25 * loaded || from_dram < kLeastShareFromDram * loaded ||
      loaded < kLeastReadsPerWrite * seen.OrZero("global_store_bytes")) {
    return std::nullopt;
  }
  const double reuse = 1 - from_dram / from_l2;
  if (reuse < kLeastReuse) return std::nullopt;
  return Format(
      "Of {} loaded, {} come from DRAM. L2 serves {} of the reads that reach it, so data is read "
      "again, but mostly after it has been evicted.",
      Bytes(loaded), Bytes(from_dram), Percent(100 * reuse));
}

std::optional<std::string> MissesInHitRates(const Case& seen) {
  const std::optional<double> l1 = seen.figures["l1_hit_rate"];
  const double l2 = seen.OrZero("l2_hit_rate");
  if (!l1 || *l1 >= kMostL1HitRate || l2 < kLeastL2HitRate || l2 >= kMostL2HitRate ||
      seen.Busiest() >= kNearLimitPercent) {
    return std::nullopt;
  }
  return Format("L1 serves {} of its requests and L2 {}, so most go on to DRAM.", Percent(*l1),
                Percent(l2));
}

}  // namespace

std::optional<Fault> FindLowCacheHitRate(const Case& seen) {
  if (seen.bound != v1::BOUND_MEMORY && seen.bound != v1::BOUND_LATENCY) return std::nullopt;
  const std::optional<double> loaded = seen.figures["global_load_bytes"];
  const std::optional<double> from_l2 = seen.figures["l2_read"];
  const std::optional<double> from_dram = seen.figures["dram_read"];
  const std::optional<std::string> evidence =
      loaded && from_l2 && from_dram ? MissesInTraffic(seen, *loaded, *from_l2, *from_dram)
                                     : MissesInHitRates(seen);
  if (!evidence) return std::nullopt;
  return Fault{
      .title = "Reads miss the caches",
      .evidence = *evidence,
      .advice =
          "Bring the uses of the same data closer in time: work through it in tiles that fit in "
          "L2, "
          "sort or bucket the indices of a gather, keep what a block reuses in shared memory, or "
          "shrink the data with a narrower type. If most of it is needed only once, there is "
          "nothing to gain.",
      .weight = 0.5 * std::max(seen.OrZero("dram_throughput"), 30.0) / 100,
      .stalls = {"long_scoreboard"}};
}

}  // namespace warpline::server::kernels
