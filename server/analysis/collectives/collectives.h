// Which communication kernels of different ranks ran one collective (docs/collectives.md).
#pragma once

#include <span>

#include "server/analysis/collectives/kind.h"
#include "server/analysis/place.h"

namespace warpline::server {

// A process that communicates on a GPU. One that drives several GPUs is several of these.
struct Participant {
  Place place;
  // Added to its times, it roughly gives the first participant's.
  int64_t offset_ns = 0;
};

struct CollectiveKernel {
  static constexpr uint32_t kUnmatched = UINT32_MAX;

  const Slice* slice;
  uint32_t participant;
  uint32_t collective = kUnmatched;
  // On the first participant's clock.
  int64_t end_ns = 0;
  // From its start until the last rank began.
  int64_t waiting_ns = 0;
  // Its time that no earlier communication of its rank covers, the part of that which no
  // computation hides, and the part of that in which it waited. A rank's add up.
  int64_t own_ns = 0;
  int64_t exposed_ns = 0;
  int64_t exposed_waiting_ns = 0;
};

struct MatchedCollective {
  // A moment, on the first participant's clock, at which the last rank was in it.
  int64_t time_ns = 0;
  // The participant that came last, and by how long after the median one and after the first.
  uint32_t last = 0;
  int64_t late_ns = 0;
  int64_t longest_wait_ns = 0;
};

struct Collectives {
  const CollectiveKind& KindOf(const CollectiveKernel& kernel) const {
    return *kinds[kernel.slice->label];
  }
  const MatchedCollective* MatchOf(const CollectiveKernel& kernel) const {
    return kernel.collective == CollectiveKernel::kUnmatched ? nullptr
                                                             : &matched[kernel.collective];
  }
  // The same for all kernels of a collective.
  int64_t TimeOf(const CollectiveKernel& kernel) const {
    const MatchedCollective* match = MatchOf(kernel);
    return match != nullptr ? match->time_ns : kernel.end_ns - kernel.slice->duration_ns / 2;
  }
  // Absent if the place does not communicate.
  std::optional<uint32_t> ParticipantAt(const Place& place) const;

  // By label.
  std::vector<std::optional<CollectiveKind>> kinds;
  // In order of rank.
  std::vector<Participant> participants;
  // Each participant has a rank of its own.
  bool has_ranks = false;
  // By participant, then in order of start.
  std::vector<CollectiveKernel> kernels;
  std::vector<MatchedCollective> matched;
};

// The result points into the trace. The cost is that of sorting the kernels.
Collectives FindCollectives(const Trace& trace);

// Its rank or, where participants have none of their own, its place among them.
uint32_t RankOfParticipant(const Trace& trace, const Collectives& all, uint32_t participant);
// "rank 3", else "GPU 1 of process 7".
std::string NameOfParticipant(const Trace& trace, const Collectives& all, uint32_t participant);

// What limits any figure that rests on the matching, if `unmatched` of `count` kernels are.
std::vector<std::string> NotesOnMatching(const Trace& trace, const Collectives& all,
                                         uint64_t unmatched, uint64_t count);

}  // namespace warpline::server
