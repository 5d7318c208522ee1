#include "server/analysis/memory/bookkeeping.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "common/deadline.h"

namespace warpline::server::memory {
namespace {

// With these, no sum reaches 2^63, even over kMaxTracks processes.
constexpr uint64_t kMaxBookedBytes = uint64_t{1} << 50;
constexpr uint64_t kMaxTurnoverBytes = uint64_t{1} << 61;
constexpr uint64_t kMaxReservationBytes = uint64_t{1} << 43;
// Events of one time on more tracks than this stay in the order of their tracks.
constexpr size_t kMostTiedTracks = 16;

bool IsPlausibleReservation(const Slice& slice) {
  return std::max(slice.value, slice.object) <= kMaxReservationBytes;
}

bool ShareTrack(const Entry& a, const Entry& b) {
  return a.slice != nullptr && b.slice != nullptr && a.slice->track == b.slice->track;
}

// One process's part of a space.
struct Account {
  // The latest allocation at each address, alive or not. Virtual memory's numbers are no addresses.
  absl::flat_hash_map<uint64_t, uint32_t> latest[2];
  // Those that are alive and have no address, by size.
  std::multimap<uint64_t, uint32_t> unaddressed;
  // A framework has given its total, so the level no longer depends on pairing.
  bool is_stated = false;
  int64_t net_bytes = 0;
  int64_t earlier_bytes = 0;
  int64_t earlier_pooled_bytes = 0;
  Moment exit_at = kNoMoment;
  // The failures since its last allocation, and whether it has released anything since the last.
  std::vector<uint32_t> failures;
  bool made_room = false;
};

// The first pass: it finds each release's allocation, and so each entry's change.
class Pairing {
 public:
  Pairing(const std::vector<uint32_t>& processes, Space* space)
      : processes_(processes), space_(*space), accounts_(processes.size()) {}

  void Run(std::span<Entry> entries) {
    const auto allocates = [](const Entry& one) { return one.kind == Entry::Kind::kAllocation; };
    space_.allocations.reserve(std::count_if(entries.begin(), entries.end(), allocates));
    for (size_t first = 0, end = 0; first < entries.size(); first = end) {
      size_t tracks = 1;
      for (end = first + 1; end < entries.size(); ++end) {
        if (entries[end].time_ns != entries[first].time_ns) break;
        if (!ShareTrack(entries[end], entries[end - 1])) ++tracks;
      }
      const std::span<Entry> tied = entries.subspan(first, end - first);
      if (tracks > 1 && tracks <= kMostTiedTracks) {
        Untie(tied);
      } else {
        for (Entry& entry : tied) Take(&entry);
      }
    }
    EndAtExits(entries);
  }

  const std::vector<Account>& accounts() const { return accounts_; }
  std::vector<Failure> TakeFailures() { return std::move(failures_); }

 private:
  bool IsTaken(const Entry& entry) const {
    const auto& latest = accounts_[entry.account].latest[entry.is_virtual ? 1 : 0];
    const auto found = latest.find(entry.slice->object);
    return found != latest.end() && found->second != kNoAllocation &&
           space_.allocations[found->second].ended_at == kNoMoment;
  }

  // The lowest goes first. What would break a pair waits for the other tracks.
  int TurnOf(const Entry& entry) const {
    switch (entry.kind) {
      case Entry::Kind::kArrival:
      case Entry::Kind::kExit:
      case Entry::Kind::kReservation:
        return 0;
      case Entry::Kind::kRelease:
        return IsTaken(entry) ? 1 : 3;
      case Entry::Kind::kAllocation:
        return IsTaken(entry) ? 3 : 2;
      default:
        return 2;
    }
  }

  // A report does not order the events of one time on several tracks.
  void Untie(std::span<Entry> tied) {
    const std::vector<Entry> copy(tied.begin(), tied.end());
    std::vector<std::span<const Entry>> tracks;
    for (size_t at = 0, first = 0; at < copy.size(); ++at) {
      if (at + 1 < copy.size() && ShareTrack(copy[at], copy[at + 1])) continue;
      tracks.emplace_back(&copy[first], at + 1 - first);
      first = at + 1;
    }
    for (Entry& entry : tied) {
      const auto next = std::min_element(tracks.begin(), tracks.end(), [&](auto a, auto b) {
        return TurnOf(a.front()) < TurnOf(b.front());
      });
      entry = next->front();
      *next = next->subspan(1);
      if (next->empty()) tracks.erase(next);
      Take(&entry);
    }
  }

  void Take(Entry* entry) {
    CheckDeadlineAt(++now_);
    Account& account = accounts_[entry->account];
    switch (entry->kind) {
      case Entry::Kind::kAllocation:
        Allocate(entry, &account);
        break;
      case Entry::Kind::kRelease:
        Release(entry, &account);
        break;
      case Entry::Kind::kFailure:
      case Entry::Kind::kFailedCall:
        Fail(*entry, &account);
        break;
      case Entry::Kind::kReservation:
        Reserve(*entry->slice, &account);
        break;
      case Entry::Kind::kExit:
        account.exit_at = now_;
        break;
      case Entry::Kind::kArrival:
        break;
    }
    account.net_bytes += entry->change;
  }

  bool Admit(uint64_t bytes) {
    const bool fits = bytes <= kMaxBookedBytes && turnover_bytes_ + bytes <= kMaxTurnoverBytes;
    turnover_bytes_ += fits ? bytes : 0;
    space_.oversized_count += fits ? 0 : 1;
    return fits;
  }

  Allocation& End(uint32_t index, const Entry& entry) {
    Allocation& allocation = space_.allocations[index];
    allocation.end_ns = entry.time_ns;
    allocation.ended_at = now_;
    return allocation;
  }

  // A managed variable comes as managed memory, and again as static when its module is loaded.
  bool TakeAsSecondReport(const Entry& entry, const Account& account) {
    if (!entry.is_static || space_.memory_class != v1::MEMORY_CLASS_MANAGED || !IsTaken(entry)) {
      return false;
    }
    Allocation& first =
        space_.allocations[account.latest[entry.is_virtual ? 1 : 0].at(entry.slice->object)];
    if (first.is_static || first.bytes() != entry.slice->value) return false;
    first.made = entry.slice;
    first.is_static = true;
    return true;
  }

  void Allocate(Entry* entry, Account* account) {
    const Slice& slice = *entry->slice;
    if (TakeAsSecondReport(*entry, *account) || !Admit(slice.value)) return;
    entry->change = static_cast<int64_t>(slice.value);
    const auto index = static_cast<uint32_t>(space_.allocations.size());
    space_.allocations.push_back({.made = &slice,
                                  .start_ns = slice.start_ns,
                                  .made_at = now_,
                                  .process = processes_[entry->account],
                                  .is_static = entry->is_static,
                                  .is_pooled = entry->is_pooled});
    if (!account->failures.empty() && !entry->is_static) JudgeRecovery(slice, account);
    if (slice.object == 0 && !entry->is_virtual) {
      account->unaddressed.emplace(slice.value, index);
      return;
    }
    auto& latest = account->latest[entry->is_virtual ? 1 : 0];
    const uint32_t before =
        std::exchange(latest.try_emplace(slice.object, kNoAllocation).first->second, index);
    if (before == kNoAllocation || space_.allocations[before].ended_at != kNoMoment) return;
    Allocation& replaced = End(before, *entry);
    replaced.release_is_lost = true;
    ++space_.unpaired_count;
    if (!account->is_stated) entry->change -= static_cast<int64_t>(replaced.bytes());
  }

  void Release(Entry* entry, Account* account) {
    const Slice& slice = *entry->slice;
    ++space_.release_count;
    account->made_room = true;
    uint32_t index = kNoAllocation;
    bool address_was_seen = false;
    if (slice.object != 0 || entry->is_virtual) {
      const auto [found, added] =
          account->latest[entry->is_virtual ? 1 : 0].try_emplace(slice.object, kNoAllocation);
      index = found->second;
      address_was_seen = !added;
    } else if (auto found = account->unaddressed.lower_bound(slice.value);
               found != account->unaddressed.end() &&
               (found->first == slice.value || slice.value == 0)) {
      index = found->second;
      account->unaddressed.erase(found);
    }
    if (index != kNoAllocation && space_.allocations[index].ended_at == kNoMoment) {
      Allocation& allocation = End(index, *entry);
      allocation.released = &slice;
      // cudaFree may free a pool's block, and cudaFreeAsync a plain one.
      entry->is_pooled = allocation.is_pooled;
      // A framework's total follows its own figure, even where lost events have spoilt the pair.
      const bool differs =
          account->is_stated && slice.value != 0 && slice.value != allocation.bytes();
      entry->change =
          -static_cast<int64_t>(differs && Admit(slice.value) ? slice.value : allocation.bytes());
      return;
    }
    // What lay at an address that has been used since cannot be from before the recording.
    if (address_was_seen) ++space_.unpaired_count;
    if ((address_was_seen && !account->is_stated) || !Admit(slice.value)) return;
    entry->change = -static_cast<int64_t>(slice.value);
    if (account->is_stated) return;
    account->earlier_bytes -= entry->change;
    if (entry->is_pooled) account->earlier_pooled_bytes -= entry->change;
  }

  void Reserve(const Slice& slice, Account* account) {
    if (!IsPlausibleReservation(slice)) {
      ++space_.oversized_count;
    } else if (space_.memory_class == v1::MEMORY_CLASS_TENSORS && !account->is_stated) {
      account->is_stated = true;
      account->earlier_bytes =
          std::max<int64_t>(0, static_cast<int64_t>(slice.object) - account->net_bytes);
    }
  }

  void Fail(const Entry& entry, Account* account) {
    account->failures.push_back(failures_.size());
    account->made_room = false;
    failures_.push_back({.slice = entry.slice,
                         .bytes = entry.kind == Entry::Kind::kFailure ? entry.slice->value : 0,
                         .moment = now_,
                         .process = processes_[entry.account]});
  }

  void JudgeRecovery(const Slice& made, Account* account) {
    for (const uint32_t index : account->failures) {
      Failure& failure = failures_[index];
      // Without its size, a retry shows by the room that was made for it.
      failure.recovered = made.start_ns - failure.slice->start_ns <= kLongestRetryNs &&
                          (failure.bytes == 0 ? account->made_room : made.value >= failure.bytes);
    }
    account->failures.clear();
  }

  void EndAtExits(std::span<const Entry> entries) {
    std::map<uint32_t, Moment> exits;
    for (size_t at = 0; at < accounts_.size(); ++at) {
      if (accounts_[at].exit_at == kNoMoment) continue;
      exits[processes_[at]] = accounts_[at].exit_at;
    }
    if (exits.empty()) return;
    for (Allocation& allocation : space_.allocations) {
      if (allocation.ended_at != kNoMoment) continue;
      const auto exit = exits.find(allocation.process);
      if (exit == exits.end()) continue;
      allocation.ended_at = exit->second;
      allocation.end_ns = entries[exit->second - 1].time_ns;
    }
  }

  static constexpr uint32_t kNoAllocation = UINT32_MAX;

  const std::vector<uint32_t>& processes_;
  Space& space_;
  std::vector<Account> accounts_;
  std::vector<Failure> failures_;
  Moment now_ = 0;
  uint64_t turnover_bytes_ = 0;
};

struct Balance {
  int64_t Reserved() const { return bytes + std::max<int64_t>(0, reserve_bytes - pooled_bytes); }

  int64_t bytes = 0;
  // Those that come out of the reserve.
  int64_t pooled_bytes = 0;
  int64_t reserve_bytes = 0;
};

Balance BalanceAfter(const Entry& entry, const Account& account, bool is_framework, Balance now) {
  if (entry.kind == Entry::Kind::kExit) return {};
  if (entry.kind == Entry::Kind::kArrival) {
    now = {account.earlier_bytes, account.earlier_pooled_bytes};
  } else if (entry.kind != Entry::Kind::kReservation) {
    now.bytes = std::max<int64_t>(0, now.bytes + entry.change);
    if (entry.is_pooled) now.pooled_bytes = std::max<int64_t>(0, now.pooled_bytes + entry.change);
  } else if (IsPlausibleReservation(*entry.slice)) {
    now.reserve_bytes = static_cast<int64_t>(entry.slice->value);
    if (is_framework) now.bytes = static_cast<int64_t>(entry.slice->object);
  }
  if (is_framework) now.pooled_bytes = now.bytes;
  return now;
}

// The second pass, which needs to know what each process began with.
void AddUpLevels(std::span<const Entry> entries, std::span<const Account> accounts,
                 const std::vector<uint32_t>& processes, Space* space) {
  const bool is_framework = space->memory_class == v1::MEMORY_CLASS_TENSORS;
  std::vector<Balance> balances(accounts.size());
  std::vector<Level>& levels = space->levels;
  levels.reserve(entries.size() + 1);
  bool has_reserve = false;
  for (size_t at = 0; at < entries.size(); ++at) {
    CheckDeadlineAt(at);
    const Entry& entry = entries[at];
    Balance& balance = balances[entry.account];
    const Balance before =
        std::exchange(balance, BalanceAfter(entry, accounts[entry.account], is_framework, balance));
    if (entry.kind == Entry::Kind::kExit) space->unreleased_bytes += before.bytes;
    const Level level = {entry.time_ns, levels.back().bytes + (balance.bytes - before.bytes),
                         levels.back().reserved_bytes + (balance.Reserved() - before.Reserved()),
                         processes[entry.account]};
    if (entry.kind == Entry::Kind::kReservation) {
      has_reserve = true;
      // It completes the event before it, so the level between the two never was.
      const Entry& last = entries[at - 1];
      if (last.time_ns == entry.time_ns && last.kind != entry.kind && ShareTrack(last, entry)) {
        levels.back() = level;
      }
    }
    levels.push_back(level);
  }
  space->unreleased_bytes += levels.back().bytes;
  uint64_t reserved_bytes = 0;
  for (Moment moment = 0; moment < levels.size(); ++moment) {
    if (levels[moment].bytes > space->peak().bytes) space->peak_at = moment;
    reserved_bytes = std::max(reserved_bytes, levels[moment].reserved_bytes);
  }
  if (has_reserve) space->peak_reserved_bytes = reserved_bytes;
}

}  // namespace

std::vector<Failure> KeepBooks(std::vector<Entry> entries, const std::vector<uint32_t>& processes,
                               int64_t start_ns, Space* space) {
  Pairing pairing(processes, space);
  pairing.Run(entries);
  for (const Account& account : pairing.accounts()) space->earlier_bytes += account.earlier_bytes;
  space->levels = {{.time_ns = start_ns}};
  AddUpLevels(entries, pairing.accounts(), processes, space);
  return pairing.TakeFailures();
}

}  // namespace warpline::server::memory
