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

// Only what was collected.
std::string LocalTraffic(const Figures& figures, double share) {
  const std::optional<double> loaded = figures["local_load_bytes"];
  const std::optional<double> stored = figures["local_store_bytes"];
  if (!loaded) return Format("It stores {} to local memory.", Bytes(stored.value_or(0)));
  const std::string loads = Format("It loads {} from local memory", Bytes(*loaded));
  if (!stored) return loads + ".";
  const bool is_whole = figures["global_load_sectors"] && figures["global_store_sectors"];
  return Format(
      "{} and stores {}{}.", loads, Bytes(*stored),
      is_whole ? Format(", which is {} of its traffic through L1", Percent(100 * share)) : "");
}

}  // namespace

std::optional<Fault> FindRegisterSpills(const Case& seen) {
  const double local = seen.OrZero("local_load_sectors") + seen.OrZero("local_store_sectors");
  if (local <= 0) return std::nullopt;
  const double share =
      local / (local + seen.OrZero("global_load_sectors") + seen.OrZero("global_store_sectors"));
  const std::optional<double> per_cycle = seen.PerCycle(local);
  // With nothing to weigh it against, any amount would be too much.
  if (!per_cycle && !seen.figures["global_load_sectors"]) return std::nullopt;
  if (share < kLeastLocalShare || per_cycle.value_or(1) < kLeastLocalSectorsPerCycle) {
    return std::nullopt;
  }
  std::string evidence = LocalTraffic(seen.figures, share);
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
