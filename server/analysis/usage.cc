#include "server/analysis/usage.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "common/kernel_name.h"
#include "common/saturating.h"
#include "common/text.h"
#include "server/analysis/diagnosis/frame_hitch.h"
#include "server/analysis/diagnosis/memory/memory_findings.h"
#include "server/analysis/diagnosis/rule.h"
#include "server/analysis/kernels/kernel_list.h"
#include "server/trace/plain_name.h"
#include "server/trace/totals.h"
#include "server/trace/whereabouts.h"

namespace warpline::server {
namespace {

constexpr size_t kMaxUsageHostBytes = 256;
constexpr size_t kMaxKernelTitleBytes = 200;

// Valid UTF-8 without control characters, which ends in an ellipsis if it was cut.
std::string UsageText(std::string_view given, size_t max_bytes) {
  constexpr std::string_view kEllipsis = "…";
  std::string text = ToUtf8(given.substr(0, max_bytes + 1));
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' '; }, ' ');
  if (text.size() <= max_bytes) return text;
  size_t end = max_bytes - kEllipsis.size();
  while ((text[end] & 0xc0) == 0x80) --end;
  return text.substr(0, end).append(kEllipsis);
}

struct KernelUse {
  void Add(const KernelUse& more) {
    time_ns = SaturatingSum(time_ns, more.time_ns);
    launches = SaturatingSum(launches, more.launches);
  }

  int64_t time_ns = 0;
  int64_t launches = 0;
};

// By the id of the name's string.
using KernelUses = std::unordered_map<uint32_t, KernelUse>;

v1::Usage LargestKernelUses(const Trace& trace, const KernelUses& uses) {
  v1::Usage usage;
  std::map<std::string, KernelUse> by_name;
  for (const auto& [name, use] : uses) {
    if (use.time_ns == 0) continue;
    by_name[UsageText(trace.strings[name], kMaxUsageNameBytes)].Add(use);
    usage.set_kernel_ns(SaturatingSum(usage.kernel_ns(), use.time_ns));
  }
  std::vector<std::pair<std::string_view, KernelUse>> ranked(by_name.begin(), by_name.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) {
    return a.second.time_ns > b.second.time_ns;
  });
  ranked.resize(std::min(ranked.size(), kMaxUsageKernels));
  for (const auto& [name, use] : ranked) {
    v1::Usage::Item* item = usage.add_kernels();
    item->set_name(std::string(name));
    item->set_time_ns(use.time_ns);
    item->set_launches(use.launches);
  }
  return usage;
}

// An alternative wins the time of the finding that holds it, so it is left out.
void AddFindingsToUsage(const v1::Diagnosis& diagnosis, v1::Usage* usage) {
  usage->set_diagnosed_ns(diagnosis.window().length_ns());
  for (const v1::Finding& finding : diagnosis.findings()) {
    v1::Usage::Item* item = usage->add_findings();
    item->set_name(finding.id());
    item->set_time_ns(finding.estimated_saving_ns());
  }
}

class UsageGatherer {
 public:
  UsageGatherer(const Trace& trace, const std::function<std::string(const std::string&)>& host_for)
      : trace_(trace), host_for_(host_for) {}

  TraceUsage Gather(const v1::Diagnosis& diagnosis) && {
    AddLaunches();
    AddTotals();
    // As in the summary: where kernels were traced too, those that were measured ran again.
    if (by_host_.empty()) AddMeasurements();

    TraceUsage usage;
    KernelUses all;
    for (const auto& [host, uses] : by_host_) {
      usage.by_host[host] = LargestKernelUses(trace_, uses);
      for (const auto& [name, use] : uses) all[name].Add(use);
    }
    usage.whole = LargestKernelUses(trace_, all);
    if (const auto judged = static_cast<int>(diagnosis.judged_gpu());
        judged < diagnosis.gpus_size()) {
      const std::string host = Credited(HostOf(trace_, diagnosis.gpus(judged).gpu()));
      AddFindingsToUsage(diagnosis, &usage.whole);
      AddFindingsToUsage(diagnosis, &usage.by_host[host]);
    }
    return usage;
  }

 private:
  std::string Credited(const std::string& named) const {
    std::string host = UsageText(host_for_(named), kMaxUsageHostBytes);
    return by_host_.size() < kMaxUsageHosts || by_host_.contains(host) ? host : "";
  }

  // Of a track, a total or a measurement.
  template <typename Entry>
  KernelUses& UsesWhere(const Entry& entry) {
    const v1::Gpu& gpu = entry.has_gpu() ? trace_.gpus[entry.gpu()] : v1::Gpu::default_instance();
    return by_host_[Credited(HostOf(trace_, gpu))];
  }

  void AddLaunches() {
    for (const Track& track : trace_.tracks) {
      KernelUses* uses = nullptr;
      for (const Slice& slice : track.slices) {
        const v1::Label& label = trace_.LabelOf(slice);
        if (label.kind() != v1::SLICE_KIND_KERNEL) continue;
        if (uses == nullptr) uses = &UsesWhere(track.description);
        (*uses)[label.name()].Add({slice.duration_ns, 1});
      }
    }
  }

  void AddTotals() {
    for (const v1::Total& total : trace_.totals) {
      const v1::Label& label = trace_.labels[total.label()];
      if (label.kind() != v1::SLICE_KIND_KERNEL) continue;
      const KernelUse use = {TimeOf(total), static_cast<int64_t>(total.count())};
      if (use.time_ns > 0 || use.launches > 0) UsesWhere(total)[label.name()].Add(use);
    }
  }

  void AddMeasurements() {
    for (const v1::Measurement& measurement : trace_.measurements) {
      const int64_t time_ns = std::llround(kernels::DurationOf(trace_, measurement).value_or(0));
      UsesWhere(measurement)[trace_.labels[measurement.label()].name()].Add({time_ns, 1});
    }
  }

  const Trace& trace_;
  const std::function<std::string(const std::string&)>& host_for_;
  std::map<std::string, KernelUses> by_host_;
};

}  // namespace

TraceUsage UsageOfTrace(const Trace& trace, const v1::Diagnosis& diagnosis,
                        const std::function<std::string(const std::string&)>& host_for) {
  return UsageGatherer(trace, host_for).Gather(diagnosis);
}

std::string TitleOfFinding(const std::string& id) {
  if (id == kFrameHitchId) return kFrameHitchTitle;
  if (id == kOutOfMemoryId) return kOutOfMemoryTitle;
  if (id == kMemoryGrowthId) return kMemoryGrowthTitle;
  if (id == kPagingRule.id) return kPagingRule.title;
  for (const Rule& rule : kRules) {
    if (id == rule.id) return rule.title;
  }
  return id;
}

std::string TitleOfKernel(const std::string& name) {
  return UsageText(WithoutNamespaces(FunctionName(name)), kMaxKernelTitleBytes);
}

}  // namespace warpline::server
