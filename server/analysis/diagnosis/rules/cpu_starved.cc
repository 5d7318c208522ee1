// Work on the launching thread that leaves the GPU with nothing to do. The cure moves it away.

#include "common/text.h"
#include "common/units.h"
#include "server/analysis/diagnosis/idle.h"
#include "server/analysis/diagnosis/rule.h"

namespace warpline::server {

std::optional<Suspect> FindCpuStarved(const Case& seen) {
  const Schedule& schedule = seen.schedule;
  Suspect found;
  for (uint32_t index = 0; index < schedule.calls.size(); ++index) {
    if (!seen.scope.gap_is_host_work[index] ||
        !seen.scope.Covers(schedule.strands[schedule.calls[index].strand]))
      continue;
    const int64_t gap_ns = seen.scope.host.OverlapNs(schedule.GapBefore(schedule.calls[index]));
    if (gap_ns > 0) found.cure.calls.push_back({.call = index, .gap_cut_ns = gap_ns});
  }
  if (found.cure.calls.empty()) return std::nullopt;

  Tally places;
  int64_t gaps = 0;
  ForEachIdlePiece(
      schedule, seen.scope, seen.scope.place.gpu, seen.scope.gpu, [&](const IdlePiece& piece) {
        if (piece.cause != v1::IDLE_CAUSE_COMPUTING) return;
        ++gaps;
        found.times.Add(piece.time);
        seen.names.Split(
            *schedule.calls[piece.call].slice, piece.time,
            [&](std::string_view name, int64_t time_ns) { places.Add(name, time_ns); });
      });
  if (gaps == 0) return std::nullopt;

  const std::string where = seen.MostlyIn(places);
  found.title = "The GPU waits while the host computes" + where;
  found.evidence = Format(
      "The GPU ran dry {} while the host made no GPU call, for {} each time and {} in all{}.",
      seen.Times(gaps), FormatDuration(places.total_ns() / gaps),
      seen.TimeAndShare(places.total_ns()), where);
  found.advice =
      "Do that work on other threads, ahead of need, or on the GPU. The saving is that of always "
      "finding it done.";
  const std::string& step = seen.scope.steady.range;
  if (const Tally::Entry most = places.Largest(1)[0];
      !step.empty() && most.name.empty() && most.total_ns >= places.total_ns() / 2) {
    found.title = Format("The GPU waits between one '{}' and the next", ShortName(step));
    found.advice += Format(
        " If the program only waits for requests there, nothing is wrong, and `--range {}` judges "
        "the rest.",
        ShellQuoted(ShortName(step)));
  } else if (where.empty()) {
    found.advice += " NVTX ranges around the host's work would name it here.";
  }
  found.cuda_advice =
      "Let worker threads fill a queue of pinned buffers, so that the launching thread only takes "
      "one and launches.";
  found.pytorch_advice =
      "Give the DataLoader more num_workers, with persistent_workers=True. Move decoding and "
      "augmentation to the GPU, or do them once beforehand.";
  found.figures = {{"gap_count", gaps}, {"idle_ns", places.total_ns()}};
  found.AddNames(places);
  return found;
}

}  // namespace warpline::server
