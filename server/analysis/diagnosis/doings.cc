#include "server/analysis/diagnosis/doings.h"

#include "common/deadline.h"
#include "server/analysis/diagnosis/gpu_time.h"

namespace warpline::server {
namespace {

void AddTallyTo(const Tally& tally, Doings::Sums* sums) {
  for (const Tally::Entry& entry : tally.Largest(SIZE_MAX)) {
    (*sums)[entry.name].count += entry.count;
    (*sums)[entry.name].time_ns += entry.total_ns;
  }
}

void AddHostPiece(const Case& seen, const IdlePiece& piece, Doings* doings) {
  if (piece.call == kNone) return;
  const Slice& call = *seen.schedule.calls[piece.call].slice;
  IdlePiece part = piece;
  part.time.end_ns = part.time.start_ns;
  const auto add = [&](std::string_view name, int64_t time_ns) {
    part.time = {part.time.end_ns, part.time.end_ns + time_ns};
    doings->host_pieces.push_back({part, name});
    doings->host[name].time_ns += time_ns;
  };
  if (!piece.before_call) return add(seen.trace.NameOf(call), piece.time.length_ns());
  seen.names.Split(call, piece.time, add);
}

}  // namespace

Doings DoingsOf(const Case& seen, const std::map<Place, Windows>& windows) {
  const Schedule& schedule = seen.schedule;
  std::map<Place, std::vector<uint32_t>> orders;
  for (const auto& [place, own] : windows) orders.try_emplace(place);
  for (const std::vector<uint32_t>& order : schedule.work_by_gpu) {
    for (const uint32_t index : order) {
      const auto own =
          orders.find(PlaceOf(seen.trace, seen.trace.TrackOf(*schedule.work[index].slice)));
      if (own != orders.end()) own->second.push_back(index);
    }
  }

  Doings doings;
  Tally kernels;
  Tally copies;
  for (const auto& [place, order] : orders) {
    CheckDeadline();
    const Windows& own = windows.at(place);
    const v1::GpuTime time = SplitWorkTime(schedule, order, own);
    doings.compute_ns += time.compute_ns();
    doings.copy_ns += time.copy_ns();
    doings.idle_ns += time.idle_ns();
    for (const uint32_t index : order) {
      const Work& work = schedule.work[index];
      const int64_t time_ns = own.OverlapNs({work.start_ns, work.end_ns});
      if (time_ns == 0 || work.engine == Engine::kCommunication) continue;
      (work.engine == Engine::kCompute ? kernels : copies)
          .Add(seen.trace.NameOf(*work.slice), time_ns);
    }
    ForEachIdlePieceAmong(schedule, seen.scope, order, own,
                          [&](const IdlePiece& piece) { AddHostPiece(seen, piece, &doings); });
  }
  AddTallyTo(kernels, &doings.kernels);
  AddTallyTo(copies, &doings.copies);
  return doings;
}

std::string_view LargestExcess(const Doings::Sums& own, const Doings::Sums& other) {
  std::string_view largest;
  int64_t most_ns = 0;
  for (const auto& [name, sum] : own) {
    if (const int64_t excess_ns = sum.time_ns - SumNamed(other, name).time_ns;
        excess_ns > most_ns) {
      most_ns = excess_ns;
      largest = name;
    }
  }
  return largest;
}

Doings::Sum SumNamed(const Doings::Sums& sums, std::string_view name) {
  const auto found = sums.find(name);
  return found != sums.end() ? found->second : Doings::Sum();
}

}  // namespace warpline::server
