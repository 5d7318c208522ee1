// Each thread does one thing at a time: an instruction waits for the one before it.
#include <algorithm>

#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {
namespace {

constexpr double kMostIssueSlots = 50;
constexpr double kLeastStallShare = 50;
// With fewer, more warps are the simpler way to have more loads in flight.
constexpr double kLeastOccupancyForLoads = 40;
// Without stall reasons, the cycles between a warp's instructions tell what it waits for.
constexpr double kMostCyclesOfArithmetic = 10;
constexpr double kLeastCyclesOfLoads = 30;
constexpr double kLeastLoadsPerInstruction = 0.02;

std::optional<Fault> ChainedArithmetic(const Case& seen) {
  const double cycles = seen.OrZero("warp_cycles");
  const std::optional<double> wait = seen.figures["stall_wait"];
  // With shared memory in use, that wait is for it and not for arithmetic.
  const double share = wait.value_or(0) + (seen.OrZero("pipe_xu") > seen.OrZero("pipe_lsu")
                                               ? seen.OrZero("stall_short_scoreboard")
                                               : 0);
  const bool by_cycles =
      cycles > 2 && cycles <= kMostCyclesOfArithmetic && seen.figures["pipe_lsu"].value_or(100) < 5;
  if (wait ? share < kLeastStallShare : !by_cycles) return std::nullopt;
  return Fault{
      .title = "Instructions wait for each other",
      .evidence =
          wait ? Format(
                     "Warps spend {} of their time waiting for the result of their own arithmetic",
                     Percent(share))
               : Format("A warp issues only every {:.1f} cycles though it hardly touches memory",
                        cycles),
      .advice =
          "Break the chain of dependent instructions: keep several accumulators and combine them "
          "at "
          "the end, or let each thread work on two to four elements side by side.",
      .stalls = {"wait", "short_scoreboard"}};
}

std::optional<Fault> ChainedLoads(const Case& seen) {
  const double occupancy = seen.OrZero("achieved_occupancy");
  const double cycles = seen.OrZero("warp_cycles");
  const std::optional<double> share = seen.figures["stall_long_scoreboard"];
  // A kernel without shared memory seldom has barriers to wait at.
  const bool by_cycles =
      cycles >= kLeastCyclesOfLoads &&
      seen.figures["shared_load_requests"].value_or(1) < seen.OrZero("global_load_requests") / 4 &&
      seen.OrZero("global_load_requests") >=
          kLeastLoadsPerInstruction * seen.OrZero("warp_instructions");
  if (occupancy < kLeastOccupancyForLoads || (share ? *share < kLeastStallShare : !by_cycles))
    return std::nullopt;
  return Fault{.title = "Too few loads are in flight",
               .evidence = Format(
                   "{}, yet memory is only {} busy at {} occupancy",
                   share ? Format("Warps spend {} of their time waiting for loads", Percent(*share))
                         : Format("A warp issues only every {:.0f} cycles", cycles),
                   Percent(seen.OrZero("memory_throughput")), Percent(occupancy)),
               .advice =
                   "Have each thread ask for more before it uses any: load 16 bytes at once "
                   "(float4), handle "
                   "several elements a thread, and unroll the loop so that its loads come first. "
                   "const __restrict__ pointers let the compiler move loads ahead of stores.",
               .stalls = {"long_scoreboard"}};
}

}  // namespace

std::optional<Fault> FindLowIlp(const Case& seen) {
  const std::optional<double> issue = seen.figures["issue_slots"];
  // Idle multiprocessors, not waiting warps, are what holds such a launch back.
  const bool leaves_idle = seen.OrZero("grid_blocks") < 0.8 * seen.OrZero("multiprocessors");
  if (seen.bound != v1::BOUND_LATENCY || !issue || *issue >= kMostIssueSlots || leaves_idle)
    return std::nullopt;
  std::optional<Fault> fault = ChainedArithmetic(seen);
  if (!fault) fault = ChainedLoads(seen);
  if (!fault) return std::nullopt;
  fault->evidence += Format(", and {} of the issue slots are used.", Percent(*issue));
  fault->weight = 0.85 * (1 - seen.Busiest() / 100);
  return fault;
}

}  // namespace warpline::server::kernels
