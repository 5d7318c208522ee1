#include "agent/counters/hot_kernels.h"

#include <algorithm>

#include "agent/counters/kernel_list.h"
#include "agent/counters/kernel_times.h"
#include "common/demangle.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::agent {
namespace {

constexpr size_t kMostHotKernels = 10;
constexpr double kEnoughShare = 0.9;
constexpr double kTrivialShare = 0.01;

// Null if all its launches came from graphs.
const ShapeTime* DominantShape(const KernelTime& kernel) {
  const ShapeTime* best = nullptr;
  for (const ShapeTime& shape : kernel.shapes) {
    if (!shape.direct_launches.empty() && (best == nullptr || shape.ns > best->ns)) best = &shape;
  }
  return best;
}

HotKernel Describe(const KernelTime& kernel, const ShapeTime& shape) {
  const v1::KernelLaunch& launch = shape.launch;
  return {.name = kernel.name,
          .label = shape.label,
          .shape = {.grid = {launch.grid_x(), launch.grid_y(), launch.grid_z()},
                    .block = {launch.block_x(), launch.block_y(), launch.block_z()},
                    .registers_per_thread = launch.registers_per_thread(),
                    .static_shared_bytes = launch.static_shared_bytes(),
                    .dynamic_shared_bytes = launch.dynamic_shared_bytes(),
                    .local_bytes_per_thread = launch.local_bytes_per_thread()},
          .typical = FindTypicalLaunch(kernel, shape)};
}

double ShareOf(int64_t part_ns, int64_t whole_ns) {
  return static_cast<double>(part_ns) / static_cast<double>(std::max<int64_t>(whole_ns, 1));
}

std::string PercentOf(int64_t part_ns, int64_t whole_ns) {
  const double percent = 100 * ShareOf(part_ns, whole_ns);
  return percent < 1 ? "under 1%" : Format("{:.0f}%", percent);
}

// The traced kernels, by what can be done with them.
struct Candidates {
  std::vector<const KernelTime*> replayable;
  KernelList unmatched;
  KernelList communication;
  KernelList graph_only;
  int64_t all_ns = 0;
  int64_t replayable_ns = 0;
  int64_t graph_only_ns = 0;
};

Candidates Classify(const std::vector<KernelTime>& kernels, const KernelPattern& pattern) {
  Candidates found;
  for (const KernelTime& kernel : kernels) {
    found.all_ns += kernel.ns;
    const std::string name = Demangle(kernel.name);
    if (!pattern.Matches(name)) {
      found.unmatched.Add(name);
    } else if (WaitsForPeers(name, pattern.text())) {
      found.communication.Add(name);
    } else if (DominantShape(kernel) == nullptr) {
      found.graph_only.Add(name);
      found.graph_only_ns += kernel.ns;
    } else {
      found.replayable.push_back(&kernel);
      found.replayable_ns += kernel.ns;
    }
  }
  return found;
}

// How many of the replayable kernels are worth measuring.
size_t CountHot(const Candidates& found) {
  const int64_t whole_ns = found.replayable_ns + found.graph_only_ns;
  size_t count = 0;
  int64_t held_ns = 0;
  for (const KernelTime* kernel : found.replayable) {
    // Where no kernel stands out, the longest is still the best to look at.
    const bool trivial =
        ShareOf(kernel->ns, whole_ns) < kTrivialShare && (count > 0 || !found.graph_only.empty());
    if (trivial || count == kMostHotKernels || ShareOf(held_ns, whole_ns) >= kEnoughShare) break;
    held_ns += kernel->ns;
    ++count;
  }
  return count;
}

std::string WhyNoneIsHot(const Candidates& found, const v1::CounterSpec& spec) {
  if (!found.graph_only.empty()) return "the kernels that hold the time ran only in CUDA graphs";
  if (!found.communication.empty()) return "only communication kernels were left to choose from";
  if (!found.unmatched.empty()) {
    return Format("no kernel matched '{}'; the trace has {}", spec.kernel_pattern(),
                  found.unmatched.Text());
  }
  if (spec.nvtx_range().empty()) return "the trace has no kernels";
  return Format("the trace has no kernel that was launched in an NVTX range '{}'",
                spec.nvtx_range());
}

}  // namespace

Result<HotKernels> FindHotKernels(const std::string& report, const v1::CounterSpec& spec,
                                  const KernelPattern& pattern, uint32_t limit) {
  ASSIGN_OR_RETURN(const std::vector<KernelTime> kernels,
                   ReadKernelTimes(report, spec.nvtx_range()));
  Candidates found = Classify(kernels, pattern);
  const size_t count =
      spec.launch_count() > 0 ? std::min(spec.launch_count(), limit) : CountHot(found);
  found.replayable.resize(std::min(count, found.replayable.size()));

  HotKernels hot;
  int64_t kernels_ns = 0;
  int64_t shapes_ns = 0;
  for (const KernelTime* kernel : found.replayable) {
    const ShapeTime& shape = *DominantShape(*kernel);
    hot.kernels.push_back(Describe(*kernel, shape));
    kernels_ns += kernel->ns;
    shapes_ns += shape.ns;
  }
  const std::string time = spec.nvtx_range().empty()
                               ? "the traced kernel time"
                               : Format("the kernel time in '{}'", spec.nvtx_range());
  if (hot.kernels.empty()) {
    hot.summary = WhyNoneIsHot(found, spec);
  } else {
    hot.summary = Format("Chosen for measuring: {} of {}, with {} of {}.", hot.kernels.size(),
                         CountOf(kernels.size(), "kernel", "kernels"),
                         PercentOf(kernels_ns, found.all_ns), time);
    if (shapes_ns < kernels_ns) {
      hot.summary += Format(" Each is measured in its main launch shape; those shapes hold {}.",
                            PercentOf(shapes_ns, found.all_ns));
    }
  }
  if (!found.communication.empty()) hot.notes.push_back(CommunicationNote(found.communication));
  if (!found.graph_only.empty()) {
    hot.notes.push_back(Format(
        "Kernels with {} of {} ran only in CUDA graphs, which cannot be replayed: {}. Turn the "
        "program's graphs off to measure them.",
        PercentOf(found.graph_only_ns, found.all_ns), time, found.graph_only.Text()));
  }
  return hot;
}

}  // namespace warpline::agent
