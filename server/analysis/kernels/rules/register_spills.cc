// Values that should be in registers go through local memory.
#include <algorithm>

#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {
namespace {

constexpr double kLeastLocalShare = 0.2;
constexpr double kLeastLocalSectorsPerCycle = 0.05;
constexpr double kMostRegistersOfThread = 255;

std::string SpillAdvice(const Case& seen) {
  const char* arrays =
      " An array that is indexed at run time also lives there: unroll its loops so that every "
      "index "
      "is a constant, or move it to shared memory. `nvcc -Xptxas -v` tells spills from arrays.";
  const double registers = seen.OrZero("registers");
  if (registers >= kMostRegistersOfThread - 1) {
    return Format(
        "A thread can have no more registers, so keep fewer values live: use smaller tiles, unroll "
        "less or split the kernel.{}",
        arrays);
  }
  return Format(
      "Allow more {}: loosen __launch_bounds__ or -maxrregcount, with smaller blocks if need be, "
      "or keep fewer values live.{}",
      registers > 0 ? Format("than {} registers a thread", Count(registers)) : "registers", arrays);
}

}  // namespace

std::optional<Fault> FindRegisterSpills(const Case& seen) {
  const double loaded = seen.OrZero("local_load_sectors");
  const double stored = seen.OrZero("local_store_sectors");
  const double local = loaded + stored;
  if (local <= 0) return std::nullopt;
  const double share =
      local / (local + seen.OrZero("global_load_sectors") + seen.OrZero("global_store_sectors"));
  if (share < kLeastLocalShare || seen.PerCycle(local).value_or(1) < kLeastLocalSectorsPerCycle) {
    return std::nullopt;
  }
  std::string evidence =
      Format("It loads {} from local memory and stores {}, which is {} of its traffic through L1.",
             Bytes(32 * loaded), Bytes(32 * stored), Percent(100 * share));
  if (const double stack = seen.OrZero("local_per_thread"); stack > 0) {
    evidence += Format(" Each thread has {} there.", Bytes(stack));
  }
  return Fault{.title = "Registers spill to local memory",
               .evidence = evidence,
               .advice = SpillAdvice(seen),
               .weight = share * (seen.bound == v1::BOUND_COMPUTE ? 0.3 : 1),
               .stalls = {"long_scoreboard", "lg_throttle"}};
}

}  // namespace warpline::server::kernels
