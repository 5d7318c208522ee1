// How far a figure moves by chance, within a run and between runs.
#pragma once

#include <span>
#include <vector>

namespace warpline::server {

// One run's value of something, and the standard deviation to expect if the run were repeated.
struct Figure {
  double value = 0;
  double deviation = 0;
  // The same if the host were at its busiest.
  double most_deviation = 0;
};

// `samples` holds a time for each step, and `host_share` is the part of it that the host decides.
//
// A shared host runs a step at its own speed or much slower, for seconds on end, so the median and
// the mean say more about its neighbours than about the program. The fastest steps do not.
Figure FastFigure(std::vector<double> samples, double host_share);
Figure MeanFigure(std::span<const double> samples, double host_share);
// Also for what runs in few steps: `samples` leaves out those of `count` that are 0.
Figure MeanFigure(std::span<const double> samples, size_t count, double host_share);

struct Shift {
  double change() const { return after - before; }

  double before = 0;
  double after = 0;
  // A change that chance exceeds about once in a hundred comparisons.
  double noise = 0;
};

// The spread of the runs takes over from their own deviations as they grow in number. With no runs
// `before`, the noise is that of `after` alone.
Shift ShiftBetween(std::span<const Figure> before, std::span<const Figure> after);

}  // namespace warpline::server
