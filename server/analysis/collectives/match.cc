#include "server/analysis/collectives/match.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "common/clock.h"
#include "common/deadline.h"
#include "server/analysis/collectives/clock_offsets.h"
#include "server/trace/whereabouts.h"

namespace warpline::server {
namespace {

// The ends of one collective follow each other within this, and an eighth of its transfer.
constexpr int64_t kEndSkewNs = 50 * kMicrosecond;
constexpr int64_t kMaxClockSlackNs = kSecond;

struct ClockOfRank {
  // Equal for ranks that share a clock.
  int64_t id = -1;
  std::optional<int64_t> error_ns = 0;
};

std::vector<ClockOfRank> ClocksOfRanks(const Trace& trace, const Collectives& all) {
  std::map<uint32_t, ClockOfRank> by_rank;
  std::map<std::string_view, ClockOfRank> by_host;
  int64_t id = 0;
  for (const v1::Part& part : trace.origin.parts()) {
    ClockOfRank clock;
    if (part.alignment() != v1::ALIGNMENT_SAME_CLOCK) {
      clock = {id++, std::nullopt};
      if (part.has_error_ns()) {
        clock.error_ns = std::clamp<int64_t>(part.error_ns(), 0, kMaxTimeNs / 4);
      }
    }
    for (const uint32_t rank : part.ranks()) by_rank.try_emplace(rank, clock);
    if (!part.host().empty()) by_host.try_emplace(part.host(), clock);
  }
  std::vector<ClockOfRank> clocks;
  for (const Participant& one : all.participants) {
    const v1::Process& process = trace.processes[one.place.process];
    if (process.has_rank() && by_rank.contains(process.rank())) {
      clocks.push_back(by_rank[process.rank()]);
    } else if (by_host.contains(process.host())) {
      clocks.push_back(by_host[process.host()]);
    } else if (IsMerged(trace) || (process.has_rank() && !trace.origin.tool().empty())) {
      // Another tool may have put several hosts' traces into one file.
      clocks.push_back({id + process.id(), std::nullopt});
    } else {
      clocks.emplace_back();
    }
  }
  return clocks;
}

class CollectiveMatcher {
 public:
  CollectiveMatcher(const Trace& trace, Collectives* all)
      : trace_(trace), all_(*all), kernels_(all->kernels), group_of_(kernels_.size()) {}

  void Run() {
    AlignClocks();
    GroupByEnds();
    GroupByOrder();
    Measure();
  }

 private:
  using Pattern = CollectiveKind::Pattern;
  static constexpr uint32_t kNoAnchor = UINT32_MAX;

  struct Group {
    uint32_t size = 0;
    bool by_order = false;
  };
  // The groups before and after a run of kernels, the run's length where all ranks must agree on
  // it, a kernel's place in the run, and its kind.
  using OrderKey = std::tuple<uint32_t, uint32_t, size_t, size_t, uint64_t>;

  const CollectiveKind& KindAt(uint32_t index) const { return all_.KindOf(kernels_[index]); }
  int64_t StartAt(uint32_t index) const {
    return kernels_[index].end_ns - kernels_[index].slice->duration_ns;
  }

  void AlignClocks() {
    const std::vector<ClockOfRank> of_ranks = ClocksOfRanks(trace_, all_);
    std::map<int64_t, size_t> numbers;
    std::vector<size_t> clock_of;
    std::vector<ClockEnds> clocks;
    for (const ClockOfRank& clock : of_ranks) {
      clock_of.push_back(numbers.try_emplace(clock.id, clocks.size()).first->second);
      if (clock_of.back() < clocks.size()) continue;
      clocks.emplace_back();
      if (clock.error_ns && of_ranks[0].error_ns) {
        clocks.back().error_ns = *clock.error_ns + *of_ranks[0].error_ns;
      }
    }
    // Stages of a pipeline send in one rhythm without being peers, which looks like an offset.
    const bool only_pairs = std::all_of(kernels_.begin(), kernels_.end(), [&](const auto& kernel) {
      return all_.KindOf(kernel).pattern == Pattern::kPairs;
    });
    for (const CollectiveKernel& kernel : kernels_) {
      const CollectiveKind& kind = all_.KindOf(kernel);
      if (clocks.size() == 1 || (kind.pattern == Pattern::kPairs && !only_pairs)) continue;
      clocks[clock_of[kernel.participant]].ends.push_back({kind.key, kernel.slice->end_ns()});
    }
    const std::vector<std::optional<ClockOffset>> offsets = OffsetsFromEnds(std::move(clocks));
    for (size_t id = 0; id < of_ranks.size(); ++id) {
      const std::optional<ClockOffset>& offset = offsets[clock_of[id]];
      all_.participants[id].offset_ns = offset ? offset->offset_ns : 0;
      slack_ns_.push_back(std::min(kMaxClockSlackNs,
                                   offset ? offset->error_ns : of_ranks[id].error_ns.value_or(0)));
    }
    for (CollectiveKernel& kernel : kernels_) {
      const std::optional<ClockOffset>& offset = offsets[clock_of[kernel.participant]];
      const int64_t end_ns = kernel.slice->end_ns();
      kernel.end_ns =
          std::clamp<int64_t>(end_ns + (offset ? offset->At(end_ns) : 0), 0, kMaxTimeNs - 1);
    }
  }

  // How many of `rest`, which is in order of kind and end, are one collective.
  size_t CountTogether(std::span<const uint32_t> rest) {
    const CollectiveKernel& first = kernels_[rest[0]];
    const auto gap_before = [&](size_t at) {
      return kernels_[rest[at]].end_ns - kernels_[rest[at - 1]].end_ns;
    };
    int64_t shortest_ns = first.slice->duration_ns;
    for (size_t at = 0; at < rest.size(); ++at) {
      const CollectiveKernel& kernel = kernels_[rest[at]];
      const int64_t slack_ns =
          kEndSkewNs + slack_ns_[first.participant] + slack_ns_[kernel.participant];
      shortest_ns = std::min(shortest_ns, kernel.slice->duration_ns);
      if (at > 0 && (KindAt(rest[at]).key != KindAt(rest[0]).key ||
                     gap_before(at) > slack_ns + shortest_ns / 8 ||
                     StartAt(rest[at]) > first.end_ns + slack_ns)) {
        return at;
      }
      const size_t seen = std::exchange(seen_at_[kernel.participant], at);
      if (seen >= at || kernels_[rest[seen]].participant != kernel.participant) continue;
      // A rank is in two collectives here. They part where the ends lie furthest apart.
      size_t cut = at;
      for (size_t other = at - 1; other > seen; --other) {
        if (gap_before(other) > gap_before(cut)) cut = other;
      }
      return cut;
    }
    return rest.size();
  }

  // No rank leaves a collective before all have entered it, so one collective's ends come before
  // any of the next one's. That needs no knowledge of communicators, streams or graphs.
  void GroupByEnds() {
    std::vector<uint32_t> order(kernels_.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
      return std::tuple(KindAt(a).key, kernels_[a].end_ns, a) <
             std::tuple(KindAt(b).key, kernels_[b].end_ns, b);
    });
    seen_at_.resize(all_.participants.size());
    for (std::span<const uint32_t> rest = order; !rest.empty();) {
      CheckDeadlineAt(groups_.size());
      const size_t count = CountTogether(rest);
      for (const uint32_t index : rest.first(count)) group_of_[index] = groups_.size();
      groups_.push_back({static_cast<uint32_t>(count)});
      rest = rest.subspan(count);
    }
  }

  // Ends do not match where a rank may leave early or a clock is off. But every rank runs a
  // communicator's collectives in one order, so those are counted from the nearest that did match.
  void GroupByOrder() {
    // By the communicator if it is named, and else by the stream.
    std::map<std::pair<uint32_t, uint64_t>, std::vector<uint32_t>> sequences;
    std::map<uint64_t, uint32_t> ranks_in_group;
    for (uint32_t index = 0; index < kernels_.size(); ++index) {
      const uint64_t group = KindAt(index).group;
      const uint64_t name = group != 0 ? group : uint64_t{kernels_[index].slice->track} << 1;
      std::vector<uint32_t>& sequence = sequences[{kernels_[index].participant, name}];
      if (sequence.empty()) ++ranks_in_group[group];
      sequence.push_back(index);
    }
    std::vector<std::pair<OrderKey, uint32_t>> keyed;
    for (const auto& [id, sequence] : sequences) {
      const uint64_t group = KindAt(sequence[0]).group;
      KeyByOrder(sequence, group != 0 ? std::max(2U, ranks_in_group[group]) : 2, &keyed);
    }
    std::sort(keyed.begin(), keyed.end());
    for (size_t first = 0, end = 0; first < keyed.size(); first = end) {
      uint32_t largest = 0;
      for (; end < keyed.size() && keyed[end].first == keyed[first].first; ++end) {
        largest = std::max(largest, groups_[group_of_[keyed[end].second]].size);
      }
      if (end - first <= largest) continue;
      for (size_t at = first; at < end; ++at) group_of_[keyed[at].second] = groups_.size();
      groups_.push_back({static_cast<uint32_t>(end - first), true});
    }
  }

  void KeyByOrder(const std::vector<uint32_t>& sequence, uint32_t anchor_size,
                  std::vector<std::pair<OrderKey, uint32_t>>* keyed) const {
    const bool is_named = KindAt(sequence[0]).group != 0;
    uint32_t before = kNoAnchor;
    std::vector<uint32_t> run;
    const auto close_run = [&](uint32_t after) {
      const bool is_leading = before == kNoAnchor && after != kNoAnchor;
      const bool is_trailing = before != kNoAnchor && after == kNoAnchor;
      // Recordings that began mid-program did not begin at one collective.
      if (before == kNoAnchor && after == kNoAnchor && (!is_named || StartsMidProgram(trace_)))
        return;
      for (size_t at = 0; at < run.size(); ++at) {
        keyed->emplace_back(OrderKey{before, after, is_leading || is_trailing ? 0 : run.size(),
                                     is_leading ? run.size() - at : at, KindAt(run[at]).key},
                            run[at]);
      }
      run.clear();
      before = after;
    };
    for (const uint32_t index : sequence) {
      const Pattern pattern = KindAt(index).pattern;
      if (pattern == Pattern::kAll && groups_[group_of_[index]].size >= anchor_size) {
        close_run(group_of_[index]);
      } else if (pattern == Pattern::kRooted || (is_named && pattern == Pattern::kAll)) {
        run.push_back(index);
      }
    }
    close_run(kNoAnchor);
  }

  void Measure() {
    std::vector<uint32_t> order(kernels_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](uint32_t a, uint32_t b) { return group_of_[a] < group_of_[b]; });
    for (size_t first = 0, end = 0; first < order.size(); first = end) {
      while (end < order.size() && group_of_[order[end]] == group_of_[order[first]]) ++end;
      if (end - first > 1) AddCollective(std::span(order).subspan(first, end - first));
    }
  }

  // Where ranks end together, the last to come is the one whose kernel is shortest. That holds
  // whatever the clocks' error.
  void AddCollective(std::span<const uint32_t> members) {
    const bool by_starts =
        groups_[group_of_[members[0]]].by_order && KindAt(members[0]).pattern == Pattern::kRooted;
    const auto arrival = [&](uint32_t index) {
      return by_starts ? StartAt(index) : -kernels_[index].slice->duration_ns;
    };
    const uint32_t last =
        *std::max_element(members.begin(), members.end(),
                          [&](uint32_t a, uint32_t b) { return arrival(a) < arrival(b); });
    std::vector<int64_t> waits_ns;
    for (const uint32_t index : members) {
      CollectiveKernel& kernel = kernels_[index];
      kernel.collective = all_.matched.size();
      const bool left_early = by_starts && kernel.end_ns < StartAt(last);
      waits_ns.push_back(kernel.waiting_ns = left_early ? 0 : arrival(last) - arrival(index));
    }
    std::sort(waits_ns.begin(), waits_ns.end());
    all_.matched.push_back({kernels_[last].end_ns - kernels_[last].slice->duration_ns / 2,
                            kernels_[last].participant, waits_ns[waits_ns.size() / 2],
                            waits_ns.back()});
  }

  const Trace& trace_;
  Collectives& all_;
  std::vector<CollectiveKernel>& kernels_;
  // By kernel.
  std::vector<uint32_t> group_of_;
  std::vector<Group> groups_;
  // By participant: how far its aligned times may be off, and CountTogether's scratch.
  std::vector<int64_t> slack_ns_;
  std::vector<size_t> seen_at_;
};

}  // namespace

void MatchCollectives(const Trace& trace, Collectives* all) {
  if (!all->kernels.empty()) CollectiveMatcher(trace, all).Run();
}

}  // namespace warpline::server
