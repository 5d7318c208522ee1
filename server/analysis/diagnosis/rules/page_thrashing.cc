// Pages of unified memory that go back and forth, unasked. The cure leaves them where they are.

#include <algorithm>
#include <array>
#include <vector>

#include "common/saturating.h"
#include "common/text.h"
#include "common/units.h"
#include "server/analysis/diagnosis/fault_time.h"
#include "server/analysis/diagnosis/memory/site_words.h"
#include "server/analysis/diagnosis/rule.h"

namespace warpline::server {
namespace {

using memory::PageEvent;

// What went back to where it had been, in the judged time.
struct ThrashedPages {
  int64_t& Of(PageEvent::Kind kind) { return amounts[static_cast<size_t>(kind)]; }
  int64_t Of(PageEvent::Kind kind) const { return amounts[static_cast<size_t>(kind)]; }

  // Bytes or faults, by kind.
  std::array<int64_t, static_cast<size_t>(PageEvent::Kind::kPrefetch) + 1> amounts{};
  int64_t bytes = 0;
  std::vector<int64_t> bytes_by_owner;
};

std::string DirectionsOfThrashing(const ThrashedPages& pages) {
  using Kind = PageEvent::Kind;
  std::vector<std::string> parts;
  for (const auto& [kind, words] :
       {std::pair(Kind::kToGpu, "to the GPU"), std::pair(Kind::kToHost, "to the host"),
        std::pair(Kind::kBetweenGpus, "from other GPUs"), std::pair(Kind::kEviction, "evicted")}) {
    if (pages.Of(kind) > 0) parts.push_back(Format("{} {}", FormatBytes(pages.Of(kind)), words));
  }
  return Join(parts, ", ");
}

void AdviseOnThrashing(const ThrashedPages& pages, Suspect* found) {
  using Kind = PageEvent::Kind;
  if (pages.Of(Kind::kEviction) > std::max(pages.Of(Kind::kToHost), pages.Of(Kind::kBetweenGpus))) {
    found->title = "Managed memory is evicted from a full GPU and fetched again";
    found->advice =
        "The pages in use do not fit the GPU. Work on one part that fits at a time, and finish "
        "with it before the next.";
    found->api_advice =
        "Fetch the next part with cudaMemPrefetchAsync in another stream. Leave what is read "
        "only once on the host, with cudaMemAdviseSetPreferredLocation and SetAccessedBy.";
    return;
  }
  const bool between_gpus = pages.Of(Kind::kBetweenGpus) > pages.Of(Kind::kToHost);
  found->title = Format("Managed memory moves back and forth between {}",
                        between_gpus ? "GPUs" : "the host and the GPU");
  found->advice = Format(
      "Keep those pages on one side: {}. The saving is that of their never moving; prefetching "
      "wins part of it.",
      between_gpus ? "give each GPU its own part, or its own copy"
                   : "do the host's part in a kernel, or put what the host touches in a small "
                     "buffer of its own");
  found->api_advice =
      "If both sides need them, move them in one piece with cudaMemPrefetchAsync before each "
      "turn. Use cudaMemAdviseSetReadMostly for what is seldom written, and "
      "cudaMemAdviseSetPreferredLocation with SetAccessedBy for what one side seldom touches.";
}

void NameThrashedAllocation(const Case& seen, const ThrashedPages& pages, Suspect* found) {
  const std::vector<int64_t>& by_owner = pages.bytes_by_owner;
  const auto most = std::max_element(by_owner.begin(), by_owner.end());
  const size_t count = by_owner.size() - std::count(by_owner.begin(), by_owner.end(), 0);
  found->evidence += count == 1 ? " They are in"
                                : Format(" They are in {} allocations, and {} of that in",
                                         FormatCount(count), FormatBytes(*most));
  found->figures["allocation_count"] = static_cast<int64_t>(count);
  const memory::Allocation* allocation = seen.paging->owners[most - by_owner.begin()].allocation;
  if (allocation == nullptr) {
    found->evidence += " memory whose allocation the report lacks.";
    return;
  }
  const v1::AllocationSite site = memory::Sites(seen.trace).Describe(*allocation->made);
  found->evidence += Format(" the {} at {:#x}, allocated{}.", FormatBytes(allocation->bytes()),
                            allocation->address(), WordsOfSite(site));
  found->figures["allocation_bytes"] = static_cast<int64_t>(allocation->bytes());
  BlameSite(seen.trace, site, found);
}

}  // namespace

std::optional<Suspect> FindPageThrashing(const Case& seen) {
  if (seen.paging == nullptr || seen.paging->events.empty()) return std::nullopt;
  const memory::PageTraffic& traffic = *seen.paging;
  const Scope& scope = seen.scope;
  const auto is_judged = [&](const PageEvent& event) {
    return HoldsUp(seen.trace, event, scope.place) && scope.gpu.Holds(event.slice->start_ns);
  };
  std::vector<bool> thrashes(traffic.owners.size());
  for (const PageEvent& event : traffic.events) {
    if (event.bounces && is_judged(event)) thrashes[event.owner] = true;
  }
  const auto is_wasted = [&](const PageEvent& event) {
    return event.returns && thrashes[event.owner];
  };
  ThrashedPages pages = {.bytes_by_owner = std::vector<int64_t>(traffic.owners.size())};
  for (const PageEvent& event : traffic.events) {
    if (!is_wasted(event) || !is_judged(event)) continue;
    pages.Of(event.kind) = SaturatingSum(pages.Of(event.kind), event.amount);
    if (event.is_fault()) continue;
    pages.bytes = SaturatingSum(pages.bytes, event.amount);
    int64_t& own_bytes = pages.bytes_by_owner[event.owner];
    own_bytes = SaturatingSum(own_bytes, event.amount);
  }
  if (pages.bytes == 0) return std::nullopt;

  const FaultTime faults = FaultTimeOf(seen.trace, traffic, scope.place, is_wasted);
  const Windows either = FaultsIn(scope, faults);
  const int64_t host_ns = FaultsIn(scope, {.host = faults.host}).length_ns();
  const int64_t gpu_ns = FaultsIn(scope, {.gpu = faults.gpu}).length_ns();
  const int64_t cpu_faults = pages.Of(PageEvent::Kind::kCpuFault);
  const int64_t gpu_faults = pages.Of(PageEvent::Kind::kGpuFault);
  const auto steps = std::ssize(scope.steady.steps);
  Suspect found = {.cure = CureOfFaults(seen.schedule, scope, faults),
                   .saving_ns = either.length_ns()};
  for (const TimeWindow& part : either.parts()) found.times.Add(part);
  found.evidence = Format(
      "{} of pages{} went back, unasked, to where they had been before: {}. That held up kernels "
      "for {} in {}, and the host for {} in {}.",
      FormatBytes(pages.bytes),
      steps < 2 ? "" : Format(" ({} a step)", FormatBytes(pages.bytes / steps)),
      DirectionsOfThrashing(pages), seen.TimeAndShare(gpu_ns),
      CountOf(gpu_faults, "group of faults", "groups of faults"), seen.TimeAndShare(host_ns),
      CountOf(cpu_faults, "fault", "faults"));
  found.figures = {{"returned_bytes", pages.bytes},
                   {"gpu_faults", gpu_faults},
                   {"cpu_faults", cpu_faults},
                   {"gpu_ns", gpu_ns},
                   {"host_ns", host_ns}};
  AdviseOnThrashing(pages, &found);
  NameThrashedAllocation(seen, pages, &found);
  return found;
}

}  // namespace warpline::server
