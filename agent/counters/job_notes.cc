#include "agent/counters/job_notes.h"

#include "common/demangle.h"
#include "common/units.h"

namespace warpline::agent {
namespace {

std::string Launches(uint64_t count) { return CountOf(count, "launch", "launches"); }

std::string UnmeasuredHotKernels(const CounterJob& job) {
  KernelList missing;
  for (const HotKernel& kernel : job.selection->hot().value_or(std::vector<HotKernel>())) {
    if (!job.multiprocessor_ns.contains(kernel.label)) missing.Add(Demangle(kernel.name));
  }
  return missing.Text();
}

// Where a launch had to be in order to count; empty, or with a space in front.
std::string WhereSought(const v1::RunSpec& spec) {
  std::string where;
  if (const std::string& range = spec.counters().nvtx_range(); !range.empty()) {
    where = Format(" while an NVTX range '{}' was open", range);
  }
  if (spec.capture_profiler_api()) return where + " between cudaProfilerStart and cudaProfilerStop";
  const bool timed = spec.delay_ns() > 0 || spec.duration_ns() > 0;
  return timed ? where + " in the time that --delay and --duration leave" : where;
}

const char* Taken(const CounterJob& job) {
  return job.options.mode == wire::Mode::kCounters ? "measured" : "sampled";
}

std::string WithCollectorNote(const std::string& sentence, const CounterJob& job) {
  return job.collector_note.empty() ? sentence : sentence + " " + job.collector_note;
}

// Empty if nothing went wrong.
std::string NoteOnTrouble(const CounterJob& job) {
  const uint64_t count = job.missed[wire::kMissedFailure];
  if (count == 0) return job.collector_note;
  return WithCollectorNote(Format("{} could not be {}.", Launches(count), Taken(job)), job);
}

// The end of a sentence, with its full stop.
std::string WhyNothingWasTaken(const CounterJob& job, const v1::RunSpec& spec) {
  const Selection& selection = *job.selection;
  const v1::CounterSpec& counters = spec.counters();
  if (const uint64_t count = job.missed[wire::kMissedFailure]; count > 0) {
    return Launches(count) + " failed.";
  }
  if (job.options.mode == wire::Mode::kSamples || counters.deep()) {
    return "the program did not launch the same kernels when it ran again.";
  }
  const std::string where = WhereSought(spec);
  const char* graphs = job.missed[wire::kMissedGraph] > 0
                           ? ", except from CUDA graphs, which cannot be replayed"
                           : "";
  if (!selection.wanted().empty()) {
    if (counters.launch_skip() > 0) {
      return Format("--launch-skip {} passed over every launch of {}{}.", counters.launch_skip(),
                    selection.wanted().Text(), where);
    }
    if (job.missed[wire::kMissedDuringCapture] > 0) {
      return "the kernels were launched only while a stream was being captured into a graph.";
    }
    return Format("no launch of {} was completed{}{}.", selection.wanted().Text(), where, graphs);
  }
  if (!selection.communication().empty()) {
    return "only communication kernels were left to choose from.";
  }
  if (!selection.unmatched().empty()) {
    return Format("no kernel matched '{}'{}. The program launched {}{}.", counters.kernel_pattern(),
                  graphs, selection.unmatched().Text(), where);
  }
  return Format("the program launched no kernel{}{}.", where, graphs);
}

}  // namespace

std::vector<std::string> NotesOnMissed(const CounterJob& job, const v1::CounterSpec& spec) {
  const bool counting = job.options.mode == wire::Mode::kCounters;
  std::vector<std::string> notes;
  if (const std::string trouble = NoteOnTrouble(job); job.launches > 0 && !trouble.empty()) {
    notes.push_back(trouble);
  }
  // The sampling passes over the same launches.
  if (!counting) return notes;
  if (const uint64_t count = job.missed[wire::kMissedDuringCapture]; count > 0) {
    notes.push_back(Format("{} went unmeasured while a stream was being captured into a graph.",
                           Launches(count)));
  }
  if (spec.deep()) {
    if (const std::string missing = UnmeasuredHotKernels(job);
        job.launches > 0 && !missing.empty()) {
      notes.push_back(Format(
          "Chosen but not measured: {}. The second execution did not launch them as the first "
          "had, unless another note gives the cause.",
          missing));
    }
    return notes;
  }
  if (const uint64_t count = job.missed[wire::kMissedGraph]; count > 0) {
    notes.push_back(Format(
        "The kernels of {} were not measured, since a graph cannot be replayed. Turn the program's "
        "graphs off to measure them.",
        CountOf(count, "CUDA graph launch", "CUDA graph launches")));
  }
  if (const uint64_t count = job.missed[wire::kMissedPastCount]; count > 0) {
    notes.push_back(
        job.options.per_shape == 0
            ? Format("{} came after the first {} of a process, and went unmeasured.",
                     Launches(count), FormatCount(job.options.launch_count))
            : Format("A process has at most {} kernels and launch shapes measured, which left out "
                     "{}. Choose among them with -k, --nvtx-range or --deep.",
                     job.options.launch_count, FormatCount(count)));
  }
  if (const KernelList& left = job.selection->communication(); !left.empty()) {
    notes.push_back(CommunicationNote(left));
  }
  return notes;
}

std::string WarningOfNothingTaken(const CounterJob& job, const v1::RunSpec& spec) {
  const Selection& selection = *job.selection;
  const std::string nothing = Format("No kernel was {}", Taken(job));
  const bool all_refused = selection.wanted().empty() &&
                           !(selection.unmatched().empty() && selection.communication().empty());
  if (job.collector_note.empty() || all_refused || job.missed[wire::kMissedFailure] > 0) {
    return WithCollectorNote(Format("{}: {}", nothing, WhyNothingWasTaken(job, spec)), job);
  }
  if (job.collector_note.starts_with(nothing)) return job.collector_note;
  return WithCollectorNote(nothing + ".", job);
}

}  // namespace warpline::agent
