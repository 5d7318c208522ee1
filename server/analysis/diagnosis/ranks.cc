#include "server/analysis/diagnosis/ranks.h"

#include "common/text.h"
#include "server/analysis/diagnosis/findings.h"

namespace warpline::server {
namespace {

// It keeps the reply small.
constexpr size_t kMaxListedRanks = 4096;

}  // namespace

JudgedRanks JudgeRanks(const Trace& trace, const Collectives& all, const Scope& scope) {
  JudgedRanks judged = {&all};
  if (all.participants.size() < 2) return judged;
  const std::optional<uint32_t> own = all.ParticipantAt(scope.place);
  const int64_t offset_ns = own ? all.participants[*own].offset_ns : 0;
  // Steps found inside one range need not cover it, but ranges that are steps do.
  std::vector<TimeWindow> steps;
  for (const Step& step : scope.steady.steps) {
    const int64_t from_ns = steps.empty() ? 0 : steps.back().end_ns;
    steps.push_back(Intersection(step.gpu, {from_ns, kMaxTimeNs}));
  }
  if (steps.empty()) steps = scope.gpu.parts();
  for (TimeWindow& step : steps) step = {step.start_ns + offset_ns, step.end_ns + offset_ns};

  judged.times = SumRankTimes(trace, all, [&](const CollectiveKernel& kernel) {
    return scope.kind == v1::WINDOW_KIND_SPAN || scope.gpu.Holds(all.TimeOf(kernel) - offset_ns);
  });
  judged.lateness = FindLateness(all, steps);
  if (judged.lateness &&
      judged.lateness->saving_ns < scope.gpu.length_ns() / 100 * kLeastSavingPercent) {
    judged.lateness.reset();
  }
  return judged;
}

void FillInRanks(const Trace& trace, const JudgedRanks& ranks, v1::Diagnosis* diagnosis) {
  const RankTimes& times = ranks.times;
  if (times.kernel_count == 0) return;
  for (size_t id = 0; id < std::min(times.ranks.size(), kMaxListedRanks); ++id) {
    *diagnosis->add_ranks() = times.ranks[id];
  }
  if (times.ranks.size() > kMaxListedRanks) {
    diagnosis->add_notes(Format("At most {} ranks are listed.", kMaxListedRanks));
  }
  if (!ranks.all->has_ranks) {
    diagnosis->add_notes(
        "The report gives no rank to each GPU that communicates, so they are numbered in order.");
  }
  for (const std::string& note :
       NotesOnMatching(trace, *ranks.all, times.unmatched_count, times.kernel_count)) {
    diagnosis->add_notes(note);
  }
}

}  // namespace warpline::server
