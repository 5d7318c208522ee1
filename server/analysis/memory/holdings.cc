#include "server/analysis/memory/holdings.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "common/deadline.h"
#include "server/analysis/diagnosis/tally.h"

namespace warpline::server::memory {
namespace {

constexpr size_t kGroupsOfFailure = 5;
constexpr int kMostListedHolders = 16;

v1::GpuOccupancy OccupancyForReply(const v1::GpuOccupancy& stored) {
  v1::GpuOccupancy occupancy;
  occupancy.set_total_bytes(stored.total_bytes());
  if (stored.has_free_bytes()) occupancy.set_free_bytes(stored.free_bytes());
  if (stored.has_own_bytes()) occupancy.set_own_bytes(stored.own_bytes());
  if (stored.has_others_bytes()) occupancy.set_others_bytes(stored.others_bytes());
  for (const v1::GpuOccupancy::Holder& one : stored.holders()) {
    if (occupancy.holders_size() == kMostListedHolders) break;
    v1::GpuOccupancy::Holder* holder = occupancy.add_holders();
    holder->set_pid(one.pid());
    holder->set_name(ShortName(one.name()));
    holder->set_bytes(one.bytes());
    holder->set_in_run(one.in_run());
  }
  return occupancy;
}

}  // namespace

class Holdings::Groups {
 public:
  Groups(const Space& space, Sites* sites, v1::MemoryGrouping grouping, int64_t zero_ns)
      : allocations_(space.allocations),
        sites_(*sites),
        grouping_(grouping),
        zero_ns_(zero_ns),
        group_of_(allocations_.size(), kUnknown) {}

  // In rising order.
  void Add(uint32_t index) {
    const Allocation& allocation = allocations_[index];
    uint32_t& group = group_of_[index];
    if (group == kUnknown) {
      group =
          ids_.try_emplace(sites_.KeyOf(*allocation.made, grouping_), ids_.size()).first->second;
      if (group == places_.size()) places_.push_back(kUnknown);
    }
    if (places_[group] == kUnknown) {
      places_[group] = sums_.size();
      sums_.push_back({.first = index, .largest = index});
    }
    Sum& sum = sums_[places_[group]];
    sum.bytes += allocation.bytes();
    ++sum.count;
    sum.last = index;
    if (allocation.bytes() <= sum.largest_bytes) return;
    sum.largest = index;
    sum.largest_bytes = allocation.bytes();
  }

  // Lists what was added since the last time, as a part of `level_bytes`.
  v1::LiveMemory Flush(uint64_t level_bytes, const Room& room) {
    uint64_t bytes = 0;
    uint64_t count = 0;
    for (const Sum& sum : sums_) {
      bytes += sum.bytes;
      count += sum.count;
      places_[group_of_[sum.first]] = kUnknown;
    }
    v1::LiveMemory live;
    // After lost releases, the allocations can come to more than a framework's own total.
    live.set_bytes(std::max(bytes, level_bytes));
    live.set_count(count);
    live.set_unknown_bytes(live.bytes() - bytes);
    const auto end = sums_.begin() + static_cast<ptrdiff_t>(std::min(room.groups, sums_.size()));
    std::partial_sort(sums_.begin(), end, sums_.end(), [](const Sum& a, const Sum& b) {
      return a.bytes != b.bytes ? a.bytes > b.bytes : a.first < b.first;
    });
    size_t used = 0;
    for (auto sum = sums_.begin(); sum != end; ++sum) {
      CheckDeadline();
      v1::AllocationGroup group = Describe(*sum);
      if ((used += group.ByteSizeLong()) > room.bytes) break;
      bytes -= sum->bytes;
      *live.add_groups() = std::move(group);
    }
    live.set_other_bytes(bytes);
    live.set_other_group_count(sums_.size() - live.groups_size());
    sums_.clear();
    return live;
  }

 private:
  static constexpr uint32_t kUnknown = UINT32_MAX;
  struct Sum {
    uint64_t bytes = 0;
    uint64_t largest_bytes = 0;
    uint32_t count = 0;
    // Places among the allocations.
    uint32_t first = 0;
    uint32_t last = 0;
    uint32_t largest = 0;
  };

  v1::AllocationGroup Describe(const Sum& sum) {
    v1::AllocationGroup group;
    *group.mutable_site() = sites_.Describe(*allocations_[sum.largest].made, grouping_);
    group.set_bytes(sum.bytes);
    group.set_count(sum.count);
    group.set_largest_bytes(sum.largest_bytes);
    group.set_first_ns(allocations_[sum.first].made_ns() - zero_ns_);
    group.set_last_ns(allocations_[sum.last].made_ns() - zero_ns_);
    return group;
  }

  const std::vector<Allocation>& allocations_;
  Sites& sites_;
  v1::MemoryGrouping grouping_;
  int64_t zero_ns_;
  // Groups by allocation and by key, and their places in `sums_`.
  std::vector<uint32_t> group_of_;
  absl::flat_hash_map<uint64_t, uint32_t> ids_;
  std::vector<uint32_t> places_;
  std::vector<Sum> sums_;
};

Holdings::Holdings(const Ledger& ledger, const Space& space, Sites* sites,
                   v1::MemoryGrouping grouping)
    : ledger_(ledger),
      space_(space),
      sites_(*sites),
      grouping_(grouping == v1::MEMORY_GROUPING_UNSPECIFIED ? sites->BestGrouping(space)
                                                            : grouping),
      groups_(std::make_unique<Groups>(space, sites, grouping_, ledger.trace().origin.start_ns())) {
}

Holdings::~Holdings() = default;

v1::LiveMemory Holdings::At(Moment moment, const Room& room) {
  const std::vector<Allocation>& allocations = space_.allocations;
  for (uint32_t at = 0; at < allocations.size() && allocations[at].made_at <= moment; ++at) {
    CheckDeadlineAt(at);
    if (allocations[at].IsAliveAt(moment)) groups_->Add(at);
  }
  const Level& level = space_.levels[moment];
  v1::LiveMemory live = groups_->Flush(level.bytes, room);
  live.set_time_ns(level.time_ns - ledger_.trace().origin.start_ns());
  if (space_.peak_reserved_bytes) live.set_reserved_bytes(level.reserved_bytes);
  return live;
}

v1::LiveMemory Holdings::NeverFreed(const Room& room) {
  uint64_t bytes = space_.unreleased_bytes;
  for (uint32_t at = 0; at < space_.allocations.size(); ++at) {
    CheckDeadlineAt(at);
    const Allocation& allocation = space_.allocations[at];
    if (!allocation.was_never_freed()) continue;
    if (allocation.is_static) {
      bytes -= std::min(bytes, allocation.bytes());
    } else {
      groups_->Add(at);
    }
  }
  v1::LiveMemory live = groups_->Flush(bytes, room);
  live.set_time_ns(ledger_.window().end_ns - ledger_.trace().origin.start_ns());
  return live;
}

v1::FailedAllocation Holdings::Describe(const Failure& failure, size_t bytes) {
  v1::FailedAllocation failed;
  failed.set_time_ns(failure.slice->start_ns - ledger_.trace().origin.start_ns());
  failed.set_space(failure.space);
  failed.set_bytes(failure.bytes);
  *failed.mutable_site() = sites_.Describe(*failure.slice);
  failed.set_recovered(failure.recovered);
  *failed.mutable_alive() = At(failure.moment, {kGroupsOfFailure, bytes});
  if (failure.occupancy != nullptr) {
    *failed.mutable_occupancy() = OccupancyForReply(*failure.occupancy);
  }
  return failed;
}

}  // namespace warpline::server::memory
