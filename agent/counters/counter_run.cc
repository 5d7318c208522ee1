#include "agent/counters/counter_run.h"

#include <algorithm>
#include <cmath>

#include "agent/counters/job_notes.h"
#include "common/clock.h"
#include "common/counter_spec.h"
#include "common/metric_sets.h"
#include "common/units.h"

namespace warpline::agent {
namespace {

constexpr int64_t kDisassemblyNs = 120 * kSecond;

// About the fastest GPU's clock, so that a slower one takes fewer samples than planned.
constexpr double kCyclesPerNs = 2;
// Of one launch, over all multiprocessors. More than kAmpleSamples only takes longer to read.
constexpr double kMostSamples = 2e6;
constexpr double kAmpleSamples = 2e5;
// Of a kernel and shape, over its launches.
constexpr double kUsefulSamples = 2e4;
constexpr double kMostSampledLaunches = 8;
// An H100 drops three quarters of its samples at 2^5, and none at this.
constexpr double kLeastPeriodLog2 = 8;
constexpr double kMostPeriodLog2 = 31;
// Where no duration is known: about a microsecond.
constexpr uint8_t kDefaultPeriodLog2 = 11;

// One period must serve every kernel, so the longest sets its floor.
void PlanSampling(const CounterJob& counted, wire::CounterOptions* options) {
  std::vector<double> cycles;
  for (const auto& [label, ns] : counted.multiprocessor_ns) {
    if (ns > 0) cycles.push_back(ns * kCyclesPerNs);
  }
  options->sampling_period_log2 = kDefaultPeriodLog2;
  if (cycles.empty()) return;
  const auto [fewest, most] = std::ranges::minmax(cycles);
  const double period_log2 = std::clamp(std::max(std::ceil(std::log2(most / kMostSamples)),
                                                 std::floor(std::log2(fewest / kAmpleSamples))),
                                        kLeastPeriodLog2, kMostPeriodLog2);
  options->sampling_period_log2 = static_cast<uint8_t>(period_log2);
  // A larger count would let in the shapes that the counting left out.
  if (options->per_shape == 0 || counted.missed[wire::kMissedPastCount] > 0) return;
  const double launches = std::ceil(kUsefulSamples * std::exp2(period_log2) / fewest);
  options->per_shape = static_cast<uint32_t>(std::clamp(launches, 1.0, kMostSampledLaunches));
  options->launch_count *= options->per_shape;
}

}  // namespace

CounterRun::CounterRun(const v1::RunSpec* spec, KernelPattern pattern, ReportWriter* writer,
                       std::string report, std::optional<Disassembler> disassembler, Warn warn)
    : spec_(spec),
      writer_(writer),
      report_(std::move(report)),
      disassembler_(std::move(disassembler)),
      warn_(std::move(warn)),
      selection_(std::move(pattern)) {
  const uint32_t limit = spec->counters().deep() ? kMaxShapes : kMaxLaunches;
  if (spec->counters().launch_count() > limit) {
    Alert(Format("-c is cut to its limit of {}.", FormatCount(limit)));
  }
}

std::vector<wire::Mode> CounterRun::ModesOf(const v1::CounterSpec& spec) {
  std::vector<wire::Mode> modes;
  if (spec.deep()) modes.push_back(wire::Mode::kTrace);
  modes.push_back(wire::Mode::kCounters);
  if (SamplesSource(spec)) modes.push_back(wire::Mode::kSamples);
  return modes;
}

void CounterRun::Alert(const std::string& warning) {
  writer_->AddNote(warning);
  warn_(warning);
}

bool CounterRun::ChooseHotKernels() {
  const Status flushed = writer_->Flush();
  Result<HotKernels> hot =
      flushed.ok() ? FindHotKernels(report_, spec_->counters(), selection_.pattern(), kMaxShapes)
                   : flushed;
  if (!hot.ok()) {
    Alert(Format("No kernel was measured: {}.", hot.status().message()));
    return false;
  }
  if (hot->kernels.empty()) {
    Alert(Format("No kernel was measured: {}.", hot->summary));
  } else {
    writer_->AddNote(hot->summary);
  }
  for (const std::string& note : hot->notes) writer_->AddNote(note);
  selection_.LimitTo(hot->kernels);
  return !hot->kernels.empty();
}

void CounterRun::SetSelection(CounterJob* job) {
  const v1::CounterSpec& spec = spec_->counters();
  wire::CounterOptions& options = job->options;
  const bool by_shape = spec.deep() || spec.launch_count() == 0;
  options.launch_skip = spec.launch_skip();
  options.launch_count = by_shape ? kMaxShapes : std::min(spec.launch_count(), kMaxLaunches);
  options.per_shape = by_shape ? 1 : 0;
  spec.nvtx_range().copy(options.nvtx_range.data(), options.nvtx_range.size() - 1);
}

// A run that asks for more than fits was refused before it came here.
void CounterRun::SetMetrics(CounterJob* job) {
  size_t used = 0;
  for (const std::string& name : MetricsOf(spec_->counters())) {
    auto& names = job->options.metrics;
    if (job->metrics.size() == wire::kMaxMetrics || name.size() >= names.size() - used) break;
    used += name.copy(names.data() + used, name.size()) + 1;
    if (name == "gpu__time_duration.sum") job->duration_metric = job->metrics.size();
    job->metrics.push_back(writer_->InternString(name));
  }
  job->options.metric_count = job->metrics.size();
}

CounterJob* CounterRun::Begin(wire::Mode mode) {
  auto job = std::make_unique<CounterJob>(writer_, &selection_);
  job->options.mode = mode;
  SetSelection(job.get());
  if (mode == wire::Mode::kCounters) {
    if (spec_->counters().deep() && !ChooseHotKernels()) return nullptr;
    SetMetrics(job.get());
  } else {
    // End has given the warning.
    if (job_ == nullptr || job_->launches == 0) return nullptr;
    PlanSampling(*job_, &job->options);
    job->options.send_modules = disassembler_.has_value();
  }
  job_ = std::move(job);
  return job_.get();
}

void CounterRun::WriteSamples(const std::function<bool()>& cancelled) {
  const int64_t deadline_ns = MonotonicNs() + kDisassemblyNs;
  const auto interruption = [&]() -> Status {
    if (cancelled()) return {Code::kCancelled, "the run was cancelled"};
    if (MonotonicNs() < deadline_ns) return {};
    return Error(Code::kDeadlineExceeded, "it had used its {} s", kDisassemblyNs / kSecond);
  };
  if (disassembler_) {
    job_->samples.AddSass([&](std::string_view cubin, const std::set<uint32_t>& symbols) {
      return disassembler_->List(cubin, symbols, interruption);
    });
  } else if (job_->launches > 0) {
    writer_->AddNote(
        "The report has no SASS, because the host has no nvdisasm. Install the CUDA Toolkit's "
        "cuda-nvdisasm package there, or put its folder on the run's PATH.");
  }
  job_->samples.Write(uint32_t{1} << job_->options.sampling_period_log2);
}

void CounterRun::End(const std::function<bool()>& cancelled) {
  const bool sampled = job_->options.mode == wire::Mode::kSamples;
  if (job_->launches == 0) {
    // Without a fault, a cancel is cause enough.
    if (!cancelled() || !job_->collector_note.empty() || job_->missed[wire::kMissedFailure] > 0) {
      Alert(WarningOfNothingTaken(*job_, *spec_));
    }
    if (!sampled && !spec_->counters().deep()) writer_->AddNote(kUntracedNote);
  }
  for (const std::string& note : NotesOnMissed(*job_, spec_->counters())) writer_->AddNote(note);
  if (sampled) WriteSamples(cancelled);
}

}  // namespace warpline::agent
