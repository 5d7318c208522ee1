#include "server/analysis/kernels/stall_reasons.h"

#include <algorithm>
#include <array>

namespace warpline::server::kernels {
namespace {

constexpr auto kStallReasons = std::to_array<StallReason>({
    {"long_scoreboard", "Memory load",
     "The warp needs data from global, local or texture memory that has not arrived. It waits at "
     "the first use, so look for the load just before."},
    {"short_scoreboard", "Shared memory or special function",
     "The warp needs the result of a shared memory access, a shuffle, a conversion or a function "
     "such as sin or rsqrt. Bank conflicts lengthen this wait."},
    {"wait", "Arithmetic dependency",
     "The warp sits out the few fixed cycles that its previous instruction takes. Independent "
     "instructions would fill them."},
    {"math_pipe_throttle", "Pipe busy",
     "The arithmetic pipe that the next instruction needs is taken by other warps."},
    {"mio_throttle", "Memory and function queue full",
     "The queue that leads to the memory pipes, shuffles and special functions has no room. Shared "
     "memory fills it most often. Fewer, wider or conflict-free accesses drain it sooner."},
    {"lg_throttle", "Global memory queue full",
     "The queue for global and local accesses has no room: there are very many of them, or each "
     "touches many sectors."},
    {"tex_throttle", "Texture queue full",
     "The queue for texture and surface accesses has no room. GPUs with few FP64 units send FP64 "
     "instructions through it too."},
    {"barrier", "Barrier",
     "The warp has reached __syncthreads() before the others of its block. The cause is in the "
     "code before the barrier."},
    {"membar", "Memory fence",
     "The warp is at a fence such as __threadfence() until its earlier writes are visible."},
    {"branch_resolving", "Branch", "The warp does not know yet where its branch leads."},
    {"no_instruction", "Instruction fetch",
     "The next instruction has not been fetched. Usual in very short kernels, and in code too "
     "large for the instruction cache."},
    {"imc_miss", "Constant miss",
     "A constant or a kernel parameter was not in its cache, as on its first use.", false},
    {"dispatch_stall", "Dispatch",
     "The instruction was chosen but held back, as when the register file's ports are taken."},
    {"drain", "Stores at exit", "The warp has ended, and stays until its stores are written."},
    {"sleeping", "Sleeping",
     "All of the warp's threads sleep or have yielded, as in __nanosleep()."},
    {"gmma", "Warp group product",
     "The warp waits for its group of four around an asynchronous matrix product (wgmma).", false},
    {"misc", "Other", "A cause that the hardware does not tell apart."},
    {"not_selected", "Ready, not chosen",
     "The warp could have run and another did. This is no loss: there are more warps than needed."},
    {"selected", "Issuing", "The warp issued an instruction. This is work, not a stall."},
});

}  // namespace

std::span<const StallReason> StallReasons() { return kStallReasons; }

const StallReason* FindStallReason(std::string_view id) {
  if (id == "no_instructions") id = "no_instruction";
  if (id == "warpgroup_arrive") id = "gmma";
  const auto* found =
      std::ranges::find_if(kStallReasons, [&](const StallReason& one) { return id == one.id; });
  return found == kStallReasons.end() ? nullptr : found;
}

}  // namespace warpline::server::kernels
