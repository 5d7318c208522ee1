#include "agent/telemetry/gauge_recorder.h"

#include <cmath>

#include "common/clock.h"
#include "common/units.h"

namespace warpline::agent {
namespace {

// So that a report that is cut short lacks no more than this of a steady gauge.
constexpr int64_t kLongestMergeNs = 10 * kSecond;

// To within 0.4%, so that neighbours are often equal and the rest compress. The driver's gauges are
// few and already coarse.
double RoundReading(const Reading& reading) {
  if (reading.gauge != GaugeId::kGpuActive && !NeedsCounters(reading.gauge)) return reading.value;
  constexpr int kBits = 8;
  int exponent = 0;
  const double fraction = std::frexp(reading.value, &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, kBits)), exponent - kBits);
}

}  // namespace

void GaugeRecorder::Add(const ReadingBatch& batch) {
  for (const SampledGpu& gpu : batch.gpus) devices_[gpu.gpu.id()].description = gpu;
  for (const std::string& warning : batch.warnings) writer_->AddNote(warning);
  if (batch.lost > 0) writer_->AddLoss("GPU metrics came faster than they were read", batch.lost);
  std::vector<Reading> means;
  for (Reading reading : batch.readings) {
    const int64_t end_ns = std::min(reading.end_ns(), options_.stop_ns);
    reading.start_ns = std::max(reading.start_ns, options_.start_ns);
    reading.duration_ns = end_ns - reading.start_ns;
    if (devices_.contains(reading.gpu)) averager_.Add(reading, step_ns_, &means);
  }
  for (const Reading& mean : means) Hold(mean);
  if (slices_ >= options_.slices_at_each_step && !means.empty()) Coarsen(means.back().end_ns());
}

void GaugeRecorder::StopAt(int64_t stop_ns) {
  options_.stop_ns = std::min(options_.stop_ns, stop_ns);
}

void GaugeRecorder::Flush() {
  std::vector<Reading> means;
  averager_.Flush(&means);
  for (const Reading& mean : means) Hold(mean);
  for (auto& [number, device] : devices_) {
    for (Row& row : device.rows) Write(&row);
  }
}

void GaugeRecorder::Hold(Reading reading) {
  reading.value = RoundReading(reading);
  // The counters' readings are the many, so they say how fine the rows are.
  if (reading.gauge == GaugeId::kGpuActive || NeedsCounters(reading.gauge)) {
    total_ns_ += reading.duration_ns;
    ++readings_;
  }
  Device& device = devices_[reading.gpu];
  Row& row = device.rows[static_cast<size_t>(reading.gauge)];
  const bool shown = row.pattern || !IsThrottleReason(reading.gauge) || reading.value != 0;
  if (row.held.duration_ns > 0 && row.held.end_ns() == reading.start_ns &&
      row.held.value == reading.value && (row.held.duration_ns < kLongestMergeNs || !shown)) {
    row.held.duration_ns += reading.duration_ns;
    return;
  }
  if (shown && !row.pattern) row.pattern = NewTrack(&device, reading.gauge);
  Write(&row);
  row.held = reading;
}

void GaugeRecorder::Write(Row* row) {
  if (!row->pattern || row->held.duration_ns == 0) return;
  Slice slice = *row->pattern;
  slice.start_ns = row->held.start_ns;
  slice.duration_ns = std::exchange(row->held.duration_ns, 0);
  slice.value = PackReading(row->held.value);
  writer_->Add(slice);
  ++slices_;
}

Slice GaugeRecorder::NewTrack(Device* device, GaugeId gauge) {
  if (!device->id) {
    v1::Gpu gpu = device->description.gpu;
    gpu.set_id(device->id.emplace(writer_->NewGpuId()));
    writer_->Put(gpu);
  }
  v1::Track track;
  track.set_id(writer_->NewTrackId());
  track.set_kind(v1::TRACK_KIND_GPU_METRIC);
  track.set_gpu(*device->id);
  track.set_name(GaugeOf(gauge).title);
  writer_->Put(track);
  v1::Label label;
  label.set_kind(v1::SLICE_KIND_READING);
  label.set_name(writer_->InternString(GaugeOf(gauge).title));
  *label.mutable_gauge() = device->description.Describe(gauge);
  return {.track = track.id(), .label = writer_->InternLabel(label)};
}

void GaugeRecorder::Coarsen(int64_t time_ns) {
  const int64_t usual_ns = readings_ > 0 ? total_ns_ / static_cast<int64_t>(readings_) : kSecond;
  step_ns_ = 4 * std::max(step_ns_, usual_ns);
  total_ns_ = 0;
  readings_ = slices_ = 0;
  const std::string since =
      options_.start_ns > 0 ? "After " + FormatDuration(time_ns - options_.start_ns) : "Later";
  writer_->AddNote(Format("{}, GPU metrics are means over {}, to keep the report small.", since,
                          FormatDuration(step_ns_)));
}

}  // namespace warpline::agent
