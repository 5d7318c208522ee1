// Writes a thread's samples, states, blocking calls and backtraces into a TestReport.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/test_report.h"

namespace warpline {

// It is Python's if its file ends in ".py", and missing if its name starts with a bracket.
struct TestFrame {
  std::string name;
  std::string file;
  uint32_t line = 0;
  std::string module;
};

// `frames` start with the outermost.
inline uint32_t AddStack(TestReport* report, const std::vector<TestFrame>& frames) {
  ReportWriter& writer = report->writer();
  uint32_t stack = 0;
  for (const TestFrame& given : frames) {
    v1::Frame frame;
    if (given.file.ends_with(".py")) frame.set_kind(v1::FRAME_KIND_PYTHON);
    if (given.name.starts_with('[')) frame.set_kind(v1::FRAME_KIND_MISSING);
    frame.set_name(writer.InternString(given.name));
    frame.set_file(writer.InternString(given.file));
    frame.set_line(given.line);
    frame.set_module(writer.InternString(given.module));
    stack = writer.InternStack(stack, writer.InternFrame(frame));
  }
  return stack;
}

// Returns its id.
inline uint32_t AddProcess(TestReport* report, int32_t pid, const std::string& name) {
  v1::Process process;
  process.set_id(report->writer().NewProcessId());
  process.set_pid(pid);
  process.set_name(name);
  report->writer().Put(process);
  return process.id();
}

class TestThread {
 public:
  using Frames = std::vector<TestFrame>;

  TestThread(TestReport* report, uint32_t process, uint32_t thread, const std::string& name = "")
      : report_(report) {
    about_.set_process(process);
    about_.set_thread(thread);
    about_.set_name(name);
  }

  // Its one track of that kind.
  uint32_t Track(v1::TrackKind kind) {
    const auto [entry, added] = tracks_.try_emplace(kind);
    if (added) {
      about_.set_id(entry->second = report_->writer().NewTrackId());
      about_.set_kind(kind);
      report_->writer().Put(about_);
    }
    return entry->second;
  }

  // One for each whole period of `time`.
  void Samples(server::TimeWindow time, const Frames& frames, int64_t period_ns = 1'000'000) {
    const uint32_t stack = AddStack(report_, frames);
    for (int64_t ns = time.start_ns; ns + period_ns <= time.end_ns; ns += period_ns) {
      Add(v1::TRACK_KIND_SAMPLES, v1::SLICE_KIND_SAMPLE, frames.back().name, {ns, ns + period_ns},
          {.value = static_cast<uint64_t>(period_ns), .object = stack});
    }
  }
  void Running(server::TimeWindow time, uint32_t core = 0) {
    Add(v1::TRACK_KIND_THREAD_STATE, v1::SLICE_KIND_RUNNING, "Running", time, {.value = core});
  }
  void Preempted(server::TimeWindow time, uint32_t core = 0) {
    Add(v1::TRACK_KIND_THREAD_STATE, v1::SLICE_KIND_PREEMPTED, "Preempted", time, {.value = core});
  }
  void Blocked(server::TimeWindow time, const Frames& frames = {}) {
    Add(v1::TRACK_KIND_THREAD_STATE, v1::SLICE_KIND_BLOCKED, "Blocked", time,
        {.object = AddStack(report_, frames)});
  }
  void OsCall(server::TimeWindow time, const std::string& name, const Frames& callers = {}) {
    Add(v1::TRACK_KIND_OS_CALL, v1::SLICE_KIND_OS_CALL, name, time,
        {.object = AddStack(report_, callers)});
  }
  void Range(server::TimeWindow time, const std::string& name) {
    Add(v1::TRACK_KIND_NVTX, v1::SLICE_KIND_RANGE, name, time, {});
  }
  // With a backtrace, if `callers` are given.
  void GpuCall(server::TimeWindow time, const std::string& name, uint64_t link,
               const Frames& callers = {}) {
    Add(v1::TRACK_KIND_API, v1::SLICE_KIND_API, name, time, {.link = link});
    if (!callers.empty()) Backtrace(time.start_ns, link, callers);
  }
  void Backtrace(int64_t time_ns, uint64_t link, const Frames& frames) {
    Add(v1::TRACK_KIND_BACKTRACE, v1::SLICE_KIND_BACKTRACE, "Backtrace", {time_ns, time_ns},
        {.link = link, .object = AddStack(report_, frames)});
  }
  // Without a value, it is unavailable.
  void Count(const std::string& name, std::optional<uint64_t> value, bool estimated = false) {
    v1::ThreadCount count;
    count.set_process(about_.process());
    count.set_thread(about_.thread());
    count.set_name(report_->writer().InternString(name));
    if (value) count.set_value(*value);
    count.set_estimated(estimated);
    report_->writer().Add(count);
  }

 private:
  void Add(v1::TrackKind track, v1::SliceKind kind, const std::string& name,
           server::TimeWindow time, Slice slice) {
    slice.start_ns = time.start_ns;
    slice.duration_ns = time.length_ns();
    slice.track = Track(track);
    slice.label = report_->Label(kind, name);
    report_->writer().Add(slice);
  }

  TestReport* report_;
  v1::Track about_;
  std::map<v1::TrackKind, uint32_t> tracks_;
};

}  // namespace warpline
