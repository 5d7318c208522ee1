#pragma once

#include <optional>

#include "agent/counters/hot_kernels.h"
#include "agent/counters/kernel_list.h"
#include "common/text.h"

namespace warpline::agent {

// Decides which kernels a counter run measures, and remembers what it was asked about.
class Selection {
 public:
  explicit Selection(KernelPattern pattern) : pattern_(std::move(pattern)) {}

  const KernelPattern& pattern() const { return pattern_; }
  // From now on only these are wanted, each in its own shape.
  void LimitTo(std::vector<HotKernel> kernels) { hot_ = std::move(kernels); }
  const std::optional<std::vector<HotKernel>>& hot() const { return hot_; }

  // These three take a mangled name.
  wire::Verdict Judge(std::string_view name);
  // False for a hot kernel's launch whose traced duration was unlike the measured one's. `earlier`
  // is how many of the kernel's launches the process has taken before it.
  bool IsTypical(std::string_view name, uint32_t earlier) const;
  // The label that the trace gave a hot kernel. The trace and the launch's own attributes may
  // differ on its static shared and local bytes, so those do not count.
  std::optional<uint32_t> TracedLabel(std::string_view name, const wire::LaunchShape& shape) const;

  // What Judge has met, unless it is limited to hot kernels.
  const KernelList& wanted() const { return wanted_; }
  const KernelList& unmatched() const { return unmatched_; }
  const KernelList& communication() const { return communication_; }

 private:
  const HotKernel* FindHot(std::string_view name) const;

  KernelPattern pattern_;
  std::optional<std::vector<HotKernel>> hot_;
  // By mangled name: whether it is wanted.
  TextMap<bool> judged_;
  size_t judged_bytes_ = 0;
  KernelList wanted_;
  KernelList unmatched_;
  KernelList communication_;
};

}  // namespace warpline::agent
