// Threads of a warp want different words of one shared memory bank, and take turns.
#include <algorithm>

#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {
namespace {

// The counter also takes in a few clashes with L1's other users, which no layout avoids.
constexpr double kLeastWays = 1.4;
// Shared memory serves one wavefront a cycle, so this is a share of the kernel's time.
constexpr double kLeastConflictsPerCycle = 0.1;

}  // namespace

std::optional<Fault> FindBankConflicts(const Case& seen) {
  const double conflicts = seen.OrZero("bank_conflicts");
  const std::optional<double> ways = seen.figures["conflict_ways"];
  const std::optional<double> cost = seen.PerCycle(conflicts);
  if (conflicts <= 0 || (!ways && !cost) || (ways && *ways < kLeastWays) ||
      (cost && *cost < kLeastConflictsPerCycle * (ways ? 1 : 2))) {
    return std::nullopt;
  }
  // Without the cycles, only the bound tells whether shared memory matters.
  if (!cost && seen.bound == v1::BOUND_COMPUTE) return std::nullopt;
  std::string evidence = Format("Shared memory has {} bank conflicts", Count(conflicts));
  if (ways) evidence += Format(", {:.1f}-way on average", *ways);
  if (cost) evidence += Format(". They take {} of its cycles", Percent(100 * std::min(*cost, 1.0)));
  return Fault{
      .title = "Shared memory accesses conflict",
      .evidence = evidence + ".",
      .advice =
          "Give a warp's threads different banks; a 4-byte word's bank is its index modulo 32. Pad "
          "each row by one element, as in tile[32][33], or swizzle the column with the row "
          "(column ^ row), or let threadIdx.x index the last dimension.",
      .weight = cost ? std::min(*cost, 1.0) : 1 - 1 / *ways,
      .stalls = {"mio_throttle", "short_scoreboard"}};
}

}  // namespace warpline::server::kernels
