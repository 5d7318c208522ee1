// The launch has too few blocks or threads to fill the GPU.
#include <algorithm>
#include <cmath>

#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {
namespace {

constexpr double kMostBlocksPerMultiprocessor = 0.8;
constexpr double kMostWaves = 0.5;
// The occupancy above which more warps seldom help.
constexpr double kEnoughOccupancy = 30;

std::string GridAdvice(double blocks, double threads, double multiprocessors, double full_grid) {
  std::string advice = Format(
      "Launch at least {} blocks: give each thread less of the work, split a long loop or "
      "reduction "
      "across blocks, or batch several inputs into one launch.",
      Count(full_grid));
  if (blocks < multiprocessors && threads >= 256) {
    const double smaller = std::clamp(
        std::exp2(std::floor(std::log2(blocks * threads / multiprocessors))), 64.0, threads / 2);
    advice +=
        Format(" The same threads in blocks of {} would already spread over {} multiprocessors.",
               Count(smaller), Count(std::min(multiprocessors, blocks * threads / smaller)));
  }
  return advice + " If there is no more work, run other kernels beside it on other streams.";
}

}  // namespace

std::optional<Fault> FindSmallGrid(const Case& seen) {
  const double blocks = seen.OrZero("grid_blocks");
  const double multiprocessors = seen.OrZero("multiprocessors");
  const double waves = seen.OrZero("waves");
  if (blocks < 1 || seen.Busiest() >= kNearLimitPercent) return std::nullopt;
  Fault fault = {.title = "The grid is too small for the GPU"};
  if (blocks < kMostBlocksPerMultiprocessor * multiprocessors) {
    fault.evidence =
        Format("{} block{} for {} multiprocessors: {} of them get no work.", Count(blocks),
               blocks == 1 ? "" : "s", Count(multiprocessors), Count(multiprocessors - blocks));
    fault.weight = 1 - blocks / multiprocessors;
  } else if (seen.bound == v1::BOUND_LATENCY && waves > 0 && waves < kMostWaves &&
             waves * seen.figures["theoretical_occupancy"].value_or(100) < kEnoughOccupancy) {
    fault.evidence = Format(
        "{} blocks take {} of the room that the GPU has for them, so each "
        "multiprocessor has few warps to switch between.",
        Count(blocks), Percent(100 * waves));
    fault.weight = (1 - waves) * (1 - seen.Busiest() / 100) * 0.8;
  } else {
    return std::nullopt;
  }
  // Other profilers round the waves to two decimals.
  const auto& occupancy = seen.figures.occupancy();
  const double full_grid = occupancy && multiprocessors > 0 ? occupancy->blocks() * multiprocessors
                           : waves > 0                      ? blocks / waves
                                                            : multiprocessors;
  fault.advice = GridAdvice(blocks, seen.OrZero("block_threads"), multiprocessors,
                            blocks < multiprocessors ? multiprocessors : full_grid);
  return fault;
}

}  // namespace warpline::server::kernels
