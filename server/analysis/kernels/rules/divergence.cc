// Most instructions run for only a part of their warp.
#include <algorithm>
#include <cmath>

#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {
namespace {

// An even if and else leave a little over half.
constexpr double kMostThreadShare = 0.625;
constexpr double kIssueThatMatters = 40;

}  // namespace

std::optional<Fault> FindDivergence(const Case& seen) {
  std::optional<double> threads = seen.figures["working_threads"];
  if (!threads) threads = seen.figures["active_threads"];
  // A block's last warp may be short, without any branch.
  const double block = std::max(1.0, seen.figures["block_threads"].value_or(32));
  const double present = block / std::ceil(block / 32);
  if (!threads || *threads <= 0 || *threads > kMostThreadShare * present) return std::nullopt;

  const double issue = seen.OrZero("issue_slots");
  if (seen.bound == v1::BOUND_MEMORY && issue < kIssueThatMatters) return std::nullopt;
  // In a tensor core kernel single threads issue the copies and products for all.
  if (seen.OrZero("pipe_tensor") > std::max(issue, 10.0)) return std::nullopt;
  return Fault{
      .title = "Threads of a warp diverge",
      .evidence =
          Format("The average instruction works for {:.1f} of a warp's {:.0f} threads, so {} of "
                 "the lanes are idle.",
                 *threads, present, Percent(100 * (1 - *threads / present))),
      .advice =
          "Let the threads of a warp take the same branches and loop equally often: branch on the "
          "warp's index (threadIdx.x / 32) instead of the lane's, sort or group the items by the "
          "work they need, or have the whole warp share one long item.",
      .weight = (1 - *threads / present) * std::max(seen.OrZero("compute_throughput"), 50.0) / 100,
      .stalls = {"selected", "not_selected", "wait", "math_pipe_throttle", "branch_resolving"}};
}

}  // namespace warpline::server::kernels
