// Double precision, or converting to and from it, is what keeps the multiprocessors busy.
#include <algorithm>

#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {
namespace {

constexpr double kLeastFp64Load = 30;
constexpr double kLeastShareOfBusiestPipe = 0.8;
// GPUs with a wide FP64 pipe convert on the special function pipe, which is a quarter as wide. A
// float that goes there and back for each FP64 instruction loads it eight times as much.
constexpr double kMostConversionLoad = 12;

}  // namespace

std::optional<Fault> FindFp64(const Case& seen) {
  const double fp64 = seen.OrZero("pipe_fp64");
  const double special = seen.OrZero("pipe_xu");
  if (fp64 <= 0) return std::nullopt;
  const bool converts = special > fp64 && special <= kMostConversionLoad * fp64;
  const double load = converts ? special : fp64;
  const double busiest = seen.figures.Read(*LargestOf(seen.figures, "pipes")).value;
  if (load < (seen.bound == v1::BOUND_MEMORY ? kBusyPercent : kLeastFp64Load) ||
      load < kLeastShareOfBusiestPipe * busiest) {
    return std::nullopt;
  }
  std::string evidence = Format("The FP64 pipe is {} busy", Percent(fp64));
  if (converts) {
    evidence +=
        Format(", and the pipe that converts between float and double {}", Percent(special));
  }
  if (const auto fp32 = seen.figures["pipe_fma"]) {
    evidence += Format("; the FP32 pipe {}", Percent(*fp32));
  }
  evidence.push_back('.');
  if (const auto count = seen.figures["mix_fp64"]) {
    evidence += Format(" Threads run {} FP64 instructions.", Count(*count));
  }
  return Fault{
      .title = converts ? "Floats are computed in double precision" : "Double precision limits it",
      .evidence = evidence,
      .advice =
          "Use float where its precision is enough. A literal such as 0.5 is a double and turns "
          "its "
          "whole expression into one: write 0.5f, and call sqrtf or expf. In NumPy or PyTorch "
          "code, "
          "look for float64 inputs.",
      .weight = load / 100 * (converts ? 0.9 : 0.6),
      .stalls = {"math_pipe_throttle", "mio_throttle", "tex_throttle", "short_scoreboard"}};
}

}  // namespace warpline::server::kernels
