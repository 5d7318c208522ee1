#include "server/analysis/collectives/clock_offsets.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "common/clock.h"
#include "common/deadline.h"
#include "common/report/slice.h"
#include "server/analysis/median.h"

namespace warpline::server {
namespace {

// Ends that are further apart than this say nothing of the clocks.
constexpr int64_t kNearEndNs = 250 * kMicrosecond;
constexpr size_t kSampledEnds = 32;
constexpr size_t kProbedEnds = 3;
// How many collectives of one kind a rank may have recorded before another began to.
constexpr ptrdiff_t kTriedShifts = 48;
constexpr size_t kLeastMatchedEnds = 3;
constexpr size_t kLeastEndsForDrift = 16;
constexpr double kMaxClockDrift = 1e-3;

using Ends = std::span<const CollectiveEnd>;

bool IsEarlierEnd(const CollectiveEnd& a, const CollectiveEnd& b) {
  return a.key != b.key ? a.key < b.key : a.end_ns < b.end_ns;
}

Ends EndsOfKey(Ends ends, uint64_t key) {
  const auto [first, end] = std::equal_range(
      ends.begin(), ends.end(), CollectiveEnd{key, 0},
      [](const CollectiveEnd& a, const CollectiveEnd& b) { return a.key < b.key; });
  return {first, end};
}

ptrdiff_t PlaceAmong(Ends same, int64_t time_ns) {
  return std::partition_point(same.begin(), same.end(),
                              [&](const CollectiveEnd& one) { return one.end_ns < time_ns; }) -
         same.begin();
}

// From `time_ns` to the nearest of `same`. Absent outside the time that they cover, where a
// partner may have run unrecorded.
std::optional<int64_t> ToNearestEnd(Ends same, int64_t time_ns) {
  if (same.empty() || time_ns < same.front().end_ns - kNearEndNs ||
      time_ns > same.back().end_ns + kNearEndNs) {
    return std::nullopt;
  }
  const ptrdiff_t next = PlaceAmong(same, time_ns);
  const int64_t ahead_ns = next < std::ssize(same) ? same[next].end_ns - time_ns : kMaxTimeNs;
  const int64_t behind_ns = next > 0 ? time_ns - same[next - 1].end_ns : kMaxTimeNs;
  return ahead_ns < behind_ns ? ahead_ns : -behind_ns;
}

// Finds the offset of one clock from another. Both clocks' ends are sorted.
class OffsetFinder {
 public:
  OffsetFinder(Ends reference, Ends own) : reference_(reference), own_(own) {
    std::vector<Sample> shared;
    for (Ends rest = own; !rest.empty();) {
      const Ends mine = EndsOfKey(rest, rest.front().key);
      const Ends theirs = EndsOfKey(reference, rest.front().key);
      for (size_t at = 0; at < mine.size() && !theirs.empty(); ++at) {
        shared.push_back(
            {mine[at].end_ns, theirs, static_cast<ptrdiff_t>(at * theirs.size() / mine.size())});
      }
      rest = rest.subspan(mine.size());
    }
    const size_t count = std::min(kSampledEnds, shared.size());
    for (size_t i = 0; i < count; ++i) {
      samples_.push_back(shared[(2 * i + 1) * shared.size() / (2 * count)]);
    }
    std::sort(samples_.begin(), samples_.end(),
              [](auto& a, auto& b) { return a.end_ns < b.end_ns; });
  }

  // No larger than `reach_ns`.
  std::optional<ClockOffset> Find(int64_t reach_ns) const {
    std::vector<Guess> guesses;
    for (size_t i = 1; i <= kProbedEnds && samples_.size() >= kLeastMatchedEnds; ++i) {
      const Sample& probe = samples_[i * samples_.size() / (kProbedEnds + 1)];
      const ptrdiff_t by_time = PlaceAmong(probe.partners, probe.end_ns);
      for (const ptrdiff_t middle : {by_time, probe.by_order}) {
        const ptrdiff_t end = std::min(std::ssize(probe.partners), middle + kTriedShifts);
        for (ptrdiff_t at = std::max<ptrdiff_t>(0, middle - kTriedShifts); at < end; ++at) {
          const int64_t offset_ns = probe.partners[at].end_ns - probe.end_ns;
          if (std::abs(offset_ns) <= reach_ns) Try(offset_ns, &guesses);
        }
      }
    }
    if (guesses.empty()) return std::nullopt;
    Guess best = *std::min_element(guesses.begin(), guesses.end(),
                                   [](auto& a, auto& b) { return a.miss_ns < b.miss_ns; });
    const int64_t as_good_ns = best.miss_ns + best.miss_ns / 4 + kMicrosecond;
    for (const Guess& guess : guesses) {
      if (guess.miss_ns <= as_good_ns && std::abs(guess.offset_ns) < std::abs(best.offset_ns)) {
        best = guess;
      }
    }
    // Each round reaches further along a drifting clock.
    ClockOffset offset = {.offset_ns = best.offset_ns};
    for (int round = 0; round < 3; ++round) offset = Refined(offset);
    return offset;
  }

 private:
  struct Sample {
    int64_t end_ns;
    Ends partners;
    // Its partner if both clocks recorded the same collectives.
    ptrdiff_t by_order;
  };
  struct Guess {
    int64_t offset_ns;
    // How much the distance to the nearest partner changes from one sample to the next, on average.
    // A wrong pairing shows the program's jitter there, while a drift hardly shows.
    int64_t miss_ns;
  };

  void Try(int64_t offset_ns, std::vector<Guess>* guesses) const {
    size_t covered = 0;
    size_t near = 0;
    int64_t miss_ns = 0;
    int64_t last_away_ns = 0;
    for (const Sample& sample : samples_) {
      const std::optional<int64_t> away_ns =
          ToNearestEnd(sample.partners, sample.end_ns + offset_ns);
      if (!away_ns) continue;
      ++covered;
      if (std::abs(*away_ns) >= kNearEndNs) {
        miss_ns += kNearEndNs;
        continue;
      }
      if (near++ > 0) miss_ns += std::min(std::abs(*away_ns - last_away_ns), kNearEndNs);
      last_away_ns = *away_ns;
    }
    if (near < kLeastMatchedEnds || near < samples_.size() / 4) return;
    guesses->push_back({offset_ns, miss_ns / static_cast<int64_t>(covered - 1)});
  }

  ClockOffset Refined(const ClockOffset& rough) const {
    std::vector<std::pair<int64_t, int64_t>> pairs;
    for (Ends rest = own_; !rest.empty();) {
      const Ends mine = EndsOfKey(rest, rest.front().key);
      const Ends theirs = EndsOfKey(reference_, rest.front().key);
      for (const CollectiveEnd& one : mine) {
        const int64_t offset_ns = rough.At(one.end_ns);
        const std::optional<int64_t> away_ns = ToNearestEnd(theirs, one.end_ns + offset_ns);
        if (away_ns && std::abs(*away_ns) < kNearEndNs) {
          pairs.emplace_back(one.end_ns, offset_ns + *away_ns);
        }
      }
      rest = rest.subspan(mine.size());
    }
    if (pairs.empty()) return rough;
    std::sort(pairs.begin(), pairs.end());
    const auto median_of = [&](size_t first, size_t end, auto value) {
      std::vector<int64_t> values;
      for (size_t at = first; at < end; ++at) values.push_back(value(pairs[at]));
      return LowMedian(std::move(values));
    };
    const auto offset_of = [](const auto& pair) { return pair.second; };
    const size_t count = pairs.size();
    ClockOffset fit = {
        .matched_count = count, .first_ns = pairs.front().first, .last_ns = pairs.back().first};
    const int64_t apart_ns = pairs[count * 3 / 4].first - pairs[count / 4].first;
    if (count >= kLeastEndsForDrift && apart_ns > 0) {
      const int64_t gained_ns =
          median_of(count / 2, count, offset_of) - median_of(0, count / 2, offset_of);
      fit.drift = std::clamp(static_cast<double>(gained_ns) / static_cast<double>(apart_ns),
                             -kMaxClockDrift, kMaxClockDrift);
    }
    fit.offset_ns =
        median_of(0, count, [&](const auto& pair) { return pair.second - fit.At(pair.first); });
    std::vector<int64_t> errors_ns;
    errors_ns.reserve(count);
    for (const auto& pair : pairs) errors_ns.push_back(std::abs(pair.second - fit.offset_ns));
    std::sort(errors_ns.begin(), errors_ns.end());
    fit.error_ns = errors_ns[count * 9 / 10];
    return fit;
  }

  Ends reference_;
  Ends own_;
  std::vector<Sample> samples_;
};

// The first, and then those that tensor, data and pipeline parallelism would pair it with.
std::vector<size_t> LikelyPeers(size_t clock) {
  std::vector<size_t> peers = {0};
  for (size_t step = std::bit_floor(clock); step > 0; step /= 2) {
    if (step < clock) peers.push_back(clock - step);
  }
  return peers;
}

}  // namespace

int64_t ClockOffset::At(int64_t time_ns) const {
  const int64_t from_middle_ns =
      std::clamp(time_ns, first_ns, last_ns) - first_ns - (last_ns - first_ns) / 2;
  return offset_ns + std::llround(drift * static_cast<double>(from_middle_ns));
}

std::vector<std::optional<ClockOffset>> OffsetsFromEnds(std::vector<ClockEnds> clocks) {
  // It keeps every sum of times and offsets in range.
  constexpr int64_t kMaxOffsetNs = kMaxTimeNs / 2;
  std::vector<std::optional<ClockOffset>> offsets(clocks.size());
  for (size_t id = 0; id < clocks.size(); ++id) {
    CheckDeadline();
    ClockEnds& clock = clocks[id];
    std::sort(clock.ends.begin(), clock.ends.end(), IsEarlierEnd);
    std::optional<ClockOffset>& offset = offsets[id];
    if (id == 0 || clock.error_ns == 0) {
      offset.emplace();
      continue;
    }
    const int64_t reach_ns =
        std::clamp<int64_t>(clock.error_ns.value_or(kMaxOffsetNs), 0, kMaxOffsetNs) + kNearEndNs;
    for (const size_t peer : LikelyPeers(id)) {
      if (!offsets[peer]) continue;
      offset = OffsetFinder(clocks[peer].ends, clock.ends).Find(reach_ns);
      if (!offset) continue;
      offset->error_ns += offsets[peer]->error_ns;
      // Later clocks are compared with it as if it were the first.
      for (CollectiveEnd& one : clock.ends) {
        one.end_ns = std::clamp<int64_t>(one.end_ns + offset->At(one.end_ns), 0, kMaxTimeNs);
      }
      break;
    }
  }
  return offsets;
}

}  // namespace warpline::server
