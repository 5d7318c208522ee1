// The part of growth.h that tells of it.

#include <algorithm>
#include <string>
#include <vector>

#include "common/text.h"
#include "common/units.h"
#include "server/analysis/diagnosis/memory/fullness.h"
#include "server/analysis/diagnosis/memory/growth.h"
#include "server/analysis/diagnosis/memory/site_words.h"

namespace warpline::server {
namespace {

const char* WhatGrowsIn(const memory::Space& space) {
  switch (space.memory_class) {
    case v1::MEMORY_CLASS_TENSORS:
      return "Tensor memory";
    case v1::MEMORY_CLASS_MANAGED:
      return "Managed memory";
    case v1::MEMORY_CLASS_PINNED:
      return "Pinned memory";
    default:
      return "GPU memory";
  }
}

// Other processes and the driver take some too, so it is an upper bound.
void AddStepsUntilFull(const memory::Ledger& ledger, const Growth& growth, Suspect* found) {
  const memory::Space& space = *growth.space;
  const Fullness fullness = FullnessAt(ledger, space, space.MomentAt(growth.time.end_ns));
  if (fullness.capacity_bytes == 0) return;
  const int64_t spare_bytes = space.memory_class == v1::MEMORY_CLASS_TENSORS
                                  ? fullness.spare_framework_bytes
                                  : fullness.spare_pool_bytes;
  const int64_t used_bytes = std::max<int64_t>(0, fullness.held_bytes - spare_bytes);
  const int64_t steps =
      std::max<int64_t>(0, fullness.capacity_bytes - used_bytes) / growth.bytes_per_step;
  const auto step_ns = static_cast<double>(growth.step_ns);
  found->figures["steps_until_full"] = steps;
  found->evidence += steps == 0 ? " The GPU is then full."
                                : Format(" At that rate the GPU's {} are full within {} ({}).",
                                         FormatBytes(fullness.capacity_bytes),
                                         CountOf(steps, "more step", "more steps"),
                                         FormatDuration(static_cast<double>(steps) * step_ns));
}

std::string SentenceOfOtherGrowths(std::span<const Growth> others) {
  constexpr size_t kListed = 3;
  if (others.empty()) return "";
  std::vector<std::string> parts;
  for (const Growth& other : others.first(std::min(others.size(), kListed))) {
    parts.push_back(Format("{} in {}", FormatBytes(other.bytes_per_step), other.space->title));
  }
  if (others.size() > kListed) parts.push_back(Format("and {} more", others.size() - kListed));
  return Format(" Each step also adds {}.", Join(parts, ", "));
}

}  // namespace

Suspect SuspectOfGrowths(const memory::Ledger& ledger, std::span<const Growth> growths,
                         memory::Sites* sites) {
  const Growth& growth = growths.front();
  const memory::Space& space = *growth.space;
  const v1::AllocationSite site = sites->Describe(*growth.example->made);
  const std::string rate = FormatBytes(growth.bytes_per_step);
  const auto last_bytes = static_cast<int64_t>(space.LevelAt(growth.time.end_ns - 1).bytes);
  Suspect found;
  found.title = Format("{} grows by {} a step", WhatGrowsIn(space), rate);
  found.evidence =
      Format("Over {} steps, each added {} to {}, which reached {}.",
             FormatCount(growth.step_count), rate, space.title, FormatBytes(last_bytes));
  const bool is_part = growth.site_bytes_per_step < growth.bytes_per_step / 10 * 9;
  std::string share = "What stays";
  if (is_part) {
    share = growth.site_bytes_per_step > 0
                ? Format("The largest part, {} a step,", FormatBytes(growth.site_bytes_per_step))
                : "Part of what stays";
  }
  found.evidence += Format(" {} is allocated{}, in pieces such as {}.", share, WordsOfSite(site),
                           FormatBytes(growth.example->bytes()));
  found.figures = {{"bytes_per_step", growth.bytes_per_step},
                   {"step_count", growth.step_count},
                   {"last_bytes", last_bytes}};
  AddStepsUntilFull(ledger, growth, &found);
  found.evidence += SentenceOfOtherGrowths(growths.subspan(1));
  found.times.Add(growth.time);

  found.advice =
      "Release that memory when its step is done with it, or allocate it once and reuse it. If it "
      "is meant to grow, as a key-value cache is, give it a bound that fits.";
  const bool has_tensors = space.memory_class == v1::MEMORY_CLASS_TENSORS;
  if (!has_tensors) {
    found.api_advice =
        "Give each allocation an owner that releases it, such as a std::unique_ptr with a deleter, "
        "and look for containers that are only added to.";
  }
  found.pytorch_advice =
      "Look for tensors that outlive their step in a list, a dict or a running sum. Keep "
      "loss.item() or x.detach().cpu() instead, since a tensor that requires gradients also keeps "
      "its graph.";
  if (space.memory_class == v1::MEMORY_CLASS_DEVICE) {
    found.pytorch_advice +=
        " `--trace tensors` tells tensors that stay from an allocator's cache that grows.";
  }
  BlameSite(ledger.trace(), site, &found);
  return found;
}

}  // namespace warpline::server
