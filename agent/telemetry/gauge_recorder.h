#pragma once

#include <map>
#include <optional>

#include "agent/telemetry/averager.h"
#include "agent/telemetry/reading.h"
#include "common/report/writer.h"

namespace warpline::agent {

// Writes a subscription's readings into one report, as a track for each GPU and gauge.
class GaugeRecorder {
 public:
  struct Options {
    // Readings are cut to this window.
    int64_t start_ns = 0;
    int64_t stop_ns = kMaxTimeNs;
    // After each so many slices, readings are averaged over four times as long, with a note.
    uint64_t slices_at_each_step = 2'000'000;
  };

  GaugeRecorder(ReportWriter* writer, const Options& options)
      : writer_(writer), options_(options) {}

  // Warnings become notes. A reading whose GPU no batch has described is left out.
  void Add(const ReadingBatch& batch);
  // Closes the window early.
  void StopAt(int64_t stop_ns);
  // Writes what is held back to be merged with an equal neighbour. More may be added afterwards.
  void Flush();

 private:
  struct Row {
    // Absent until the row has a slice.
    std::optional<Slice> pattern;
    // Without a duration if nothing is held back.
    Reading held;
  };
  struct Device {
    SampledGpu description;
    std::optional<uint32_t> id;
    std::array<Row, kGauges.size()> rows;
  };

  void Hold(Reading reading);
  void Write(Row* row);
  Slice NewTrack(Device* device, GaugeId gauge);
  void Coarsen(int64_t time_ns);

  ReportWriter* writer_;
  Options options_;
  std::map<uint32_t, Device> devices_;
  Averager averager_;
  // 0 while readings are written as they come.
  int64_t step_ns_ = 0;
  // Of the readings since the step last changed.
  int64_t total_ns_ = 0;
  uint64_t readings_ = 0;
  uint64_t slices_ = 0;
};

}  // namespace warpline::agent
