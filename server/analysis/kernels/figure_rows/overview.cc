// The figures of the kernel as a whole.
#include <array>

#include "server/analysis/kernels/figure_table.h"

namespace warpline::server::kernels {

std::span<const FigureRow> SpeedOfLightRows() {
  static constexpr auto kRows = std::to_array<FigureRow>({
      {"duration", "Duration", v1::FIGURE_UNIT_NANOSECONDS, "", "gpu__time_duration.sum",
       "How long the kernel ran, alone on the GPU."},
      {"compute_throughput", "Compute throughput", kPercent, "",
       "sm__throughput.avg.pct_of_peak_sustained_elapsed",
       "How close the busiest part of the multiprocessors came to its peak: an arithmetic pipe, "
       "the load/store pipe or the issuing of instructions."},
      {"memory_throughput", "Memory throughput", kPercent, "",
       "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
       "How close the busiest part of the memory system came to its peak: L1 with shared memory, "
       "L2, DRAM or a path between them."},
      {"l1_throughput", "L1 throughput", kPercent, "",
       "l1tex__throughput.avg.pct_of_peak_sustained_{elapsed,active}",
       "How close the busiest part of L1, which also holds shared memory, came to its peak."},
      {"l2_throughput", "L2 throughput", kPercent, "",
       "lts__throughput.avg.pct_of_peak_sustained_elapsed",
       "How close the busiest part of the L2 cache came to its peak."},
      {"dram_throughput", "DRAM throughput", kPercent, "",
       "{gpu__dram_,dram__}throughput.avg.pct_of_peak_sustained_elapsed",
       "The share of the device memory's peak bandwidth that was used. About 90% is the most that"
       " a kernel can reach."},
      {"sm_active", "Multiprocessors active", kPercent, "",
       "sm__cycles_active.avg.pct_of_peak_sustained_elapsed | 100 * sm__cycles_active.avg / "
       "cycles",
       "The share of the duration in which the average multiprocessor held at least one warp."},
      {"cycles", "Elapsed cycles", kNumber, "cycles",
       "{sm__cycles_elapsed.avg,sm__cycles_elapsed.max,gpc__cycles_elapsed.max} | duration * "
       "sm_clock / 1000000000",
       "The duration in ticks of the multiprocessors' clock, which compares better between runs "
       "at different clocks."},
      {"sm_clock", "Multiprocessor clock", v1::FIGURE_UNIT_HERTZ, "",
       "{sm,gpc,smsp}__cycles_elapsed.avg.per_second",
       "The mean clock rate of the multiprocessors while the kernel ran. Warpline never changes "
       "it."},
      {"dram_clock", "DRAM clock", v1::FIGURE_UNIT_HERTZ, "", "dram__cycles_elapsed.avg.per_second",
       "The mean clock rate of the device memory while the kernel ran."},
      {"all_sm_cycles", "", kNumber, "", "cycles * multiprocessors", "", Shown::kNever},
  });
  return kRows;
}

std::span<const FigureRow> SchedulerRows() {
  static constexpr auto kRows = std::to_array<FigureRow>({
      {"issue_slots", "Issue slots used", kPercent, "",
       "smsp__issue_active.avg.pct_of_peak_sustained_active | "
       "{sm,smsp}__inst_issued.avg.pct_of_peak_sustained_active | "
       "sm__issue_active.avg.pct_of_peak_sustained_{active,elapsed} | 100 * "
       "smsp__issue_active.avg.per_cycle_active",
       "The share of its active cycles in which a scheduler issued an instruction. A "
       "multiprocessor has four schedulers, and each can issue one instruction a cycle."},
      {"active_warps", "Warps a scheduler", kNumber, "warps",
       "smsp__warps_active.avg.per_cycle_active",
       "The warps that a scheduler held on average, stalled or not."},
      {"eligible_warps", "Ready warps a scheduler", kNumber, "warps",
       "smsp__warps_eligible.avg.per_cycle_active",
       "The warps that could have issued in an average cycle. Below 1, issue slots go unused."},
      {"warp_cycles", "Cycles between instructions", kNumber, "cycles",
       "smsp__average_warp_latency_per_inst_issued.ratio | 100 * active_warps / issue_slots",
       "The cycles from one of a warp's instructions to its next, on average. The warp stalls "
       "divide this time up."},
      {"warp_instructions", "Instructions executed", kNumber, "warp instructions",
       "{sm,smsp}__inst_executed.sum",
       "Each counts once for its warp, however many threads took part."},
      {"active_threads", "Active threads a warp", kNumber, "threads",
       "smsp__thread_inst_executed_per_inst_executed.ratio",
       "How many of a warp's 32 threads were on the path of the average instruction."},
      {"working_threads", "Working threads a warp", kNumber, "threads",
       "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio",
       "The active threads less those that a predicate switched off, which is how short branches "
       "are compiled."},
  });
  return kRows;
}

std::span<const FigureRow> OccupancyRows() {
  static constexpr auto kRows = std::to_array<FigureRow>({
      {"theoretical_occupancy", "Theoretical occupancy", kPercent, "",
       "sm__maximum_warps_per_active_cycle_pct | launch.occupancy",
       "The share of a multiprocessor's warp slots that the kernel can fill, given its block "
       "size, registers and shared memory."},
      {"achieved_occupancy", "Achieved occupancy", kPercent, "",
       "sm__warps_active.avg.pct_of_peak_sustained_active",
       "The share of its warp slots that a multiprocessor had filled on average, while it had any"
       " work."},
      {"theoretical_warps", "Theoretical warps a multiprocessor", kNumber, "warps",
       "sm__maximum_warps_avg_per_active_cycle | launch.warps",
       "The warps of this kernel that fit on a multiprocessor at once."},
      {"achieved_warps", "Achieved warps a multiprocessor", kNumber, "warps",
       "sm__warps_active.avg.per_cycle_active | achieved_occupancy * theoretical_warps / "
       "theoretical_occupancy",
       "The warps that a multiprocessor held on average, while it had any work."},
      // Another profiler's own limits, for the occupancy chart.
      {"limit_warps", "", kNumber, "", "launch__occupancy_limit_warps", "", Shown::kNever},
      {"limit_blocks", "", kNumber, "", "launch__occupancy_limit_blocks", "", Shown::kNever},
      {"limit_registers", "", kNumber, "", "launch__occupancy_limit_registers", "", Shown::kNever},
      {"limit_shared_memory", "", kNumber, "", "launch__occupancy_limit_shared_mem", "",
       Shown::kNever},
  });
  return kRows;
}

std::span<const FigureRow> LaunchRows() {
  static constexpr auto kRows = std::to_array<FigureRow>({
      {"grid_blocks", "Grid", kNumber, "blocks", "launch__grid_size | launch.grid",
       "The blocks of the launch."},
      {"block_threads", "Block", kNumber, "threads", "launch__block_size | launch.block",
       "The threads of one block."},
      {"registers", "Registers a thread", kNumber, "",
       "launch__registers_per_thread | launch.registers",
       "The 32-bit registers that the compiler gave each thread. A multiprocessor has 65,536."},
      {"static_shared", "Static shared memory", kBytes, "",
       "launch__shared_mem_per_block_static | launch.static_shared",
       "What a block's __shared__ variables take."},
      {"dynamic_shared", "Dynamic shared memory", kBytes, "",
       "launch__shared_mem_per_block_dynamic | launch.dynamic_shared",
       "What the launch asked for, for each block, besides the static shared memory."},
      {"local_per_thread", "Local memory a thread", kBytes, "", "launch.local",
       "A thread's stack: spilled registers and arrays that are indexed at run time. It lies in "
       "device memory.",
       Shown::kIfNotZero},
      {"multiprocessors", "Multiprocessors", kNumber, "",
       "launch__sm_count | device__attribute_multiprocessor_count | launch.multiprocessors",
       "How many the GPU has. A block runs on one of them from start to end."},
      {"waves", "Waves", kNumber, "",
       "launch__waves_per_multiprocessor | grid_blocks / (launch.resident_blocks * "
       "multiprocessors)",
       "How many times the grid fills the GPU. Below 1 some room is never used, and a small "
       "fraction past a whole number leaves a nearly empty last wave."},
  });
  return kRows;
}

}  // namespace warpline::server::kernels
