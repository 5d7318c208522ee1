// How the peaks of memory moved between two sides, and which sites moved them.
#pragma once

#include <string>
#include <vector>

#include "server/analysis/compare/measure.h"

namespace warpline::server {

// The peaks of some runs.
struct PeakSide {
  bool known() const { return !runs.empty(); }

  // Those that the figures are of: all that know the peak, or only the sound ones if there are any.
  Runs runs;
  int64_t median_bytes = 0;
  int64_t least_bytes = 0;
  int64_t most_bytes = 0;
  // The range of the runs without their highest and lowest quarter.
  int64_t noise_bytes = 0;
  // Why the program's true peak may be higher than these, or lower. Each starts with a run's title.
  std::string may_be_higher;
  std::string may_be_lower;
  // Why the first run that is not in `runs` is not, in the same form.
  std::string left_out;
  // The most that a run would have held if no allocation had failed, and what failed. A baseline
  // that has sound runs has neither.
  int64_t wanted_bytes = 0;
  std::string failure;
};

struct PeakPair {
  // `base_runs` may be empty.
  PeakPair(const Runs& base_runs, const Runs& next_runs, v1::Subject of);

  bool known() const { return base.known() && next.known(); }
  // Some run is known to have allocated such memory.
  bool used() const { return base.most_bytes > 0 || next.most_bytes > 0 || !next.failure.empty(); }
  // Why it is not known().
  const std::string& lack() const { return next.known() ? base.left_out : next.left_out; }

  v1::MemoryDifference Difference() const;
  // Those that changed beyond their own noise, by the size of the change. Needs known().
  std::vector<v1::MemoryDifference> ChangedSites() const;
  // What the figures leave out, but for the doubts of the two sides.
  std::vector<std::string> Notes() const;

  v1::Subject subject;
  PeakSide base;
  PeakSide next;
};

v1::MemoryDifference DifferenceOfBytes(v1::Subject subject, int64_t base_bytes, int64_t new_bytes,
                                       int64_t noise_bytes);

// Adds the peaks, their sites and notes.
void ComparePeaks(const Runs& base, const Runs& next, v1::Comparison* comparison);

// Gives the point its bytes or its problem.
void FillPeakPoint(const Measurements& run, v1::Subject subject, v1::TrendPoint* point);

// One cause often bears on several peaks, and is said once.
void AddNoteOnce(std::string note, google::protobuf::RepeatedPtrField<std::string>* notes);

}  // namespace warpline::server
