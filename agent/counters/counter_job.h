#pragma once

#include <map>

#include "agent/counters/sample_table.h"
#include "agent/counters/selection.h"

namespace warpline::agent {

// Completes "The program ran".
inline const char* PurposeOf(wire::Mode mode) {
  if (mode == wire::Mode::kTrace) return "to trace it";
  return mode == wire::Mode::kCounters ? "to measure kernels" : "to sample source lines";
}

// What the processes of one execution that counts or samples share.
struct CounterJob {
  CounterJob(ReportWriter* writer, Selection* chosen) : selection(chosen), samples(writer) {}

  wire::CounterOptions options{};
  // String ids of the metrics in `options`, and the duration's position among them.
  std::vector<uint32_t> metrics;
  size_t duration_metric = 0;
  Selection* selection;

  // What came of it.
  SampleTable samples;
  uint32_t launches = 0;
  // Of each measured label: its duration times its GPU's multiprocessors, or 0 if unknown.
  std::map<uint32_t, double> multiprocessor_ns;
  std::array<uint64_t, wire::kMissedCount> missed{};
  // The first that a collector wrote. It is not yet in the report.
  std::string collector_note;
};

}  // namespace warpline::agent
