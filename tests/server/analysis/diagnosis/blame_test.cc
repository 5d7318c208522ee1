#include <functional>

#include "server/analysis/diagnosis/diagnose.h"
#include "server/analysis/diagnosis/own_code.h"
#include "tests/support/simulated_program.h"

namespace warpline::server {
namespace {

struct Code {
  std::string name;
  // A Python file, or a module.
  std::string home;
  uint32_t line = 0;
};
// Outermost first.
using Calls = std::vector<Code>;

const Code kNativeMain = {"main", "/app/train"};
const Code kScript = {"step", "/app/train.py", 12};
const Code kPoll = {"poll", "/usr/lib/libc.so.6"};
const Code kNanosleep = {"clock_nanosleep", "/usr/lib/libc.so.6"};
const Code kNextBatch = {"Loader.__next__", "/env/lib/python3.12/site-packages/torch/data.py", 7};
const Code kWorkerEntry = {"BaseProcess._bootstrap",
                           "/usr/lib/python3.12/multiprocessing/process.py", 314};
const Code kGetItem = {"Photos.__getitem__", "/app/data.py", 41};

// A simulated program whose threads' doings are written beside its GPU calls.
class SampledProgram : public SimulatedProgram {
 public:
  static constexpr Links::ThreadId kLauncher = {0, 1};

  Links::ThreadId NewProcess() {
    v1::Process process;
    process.set_id(writer().NewProcessId());
    writer().Put(process);
    return {process.id(), 1};
  }

  // These three begin now, and leave the clock where it is.
  void Run(Links::ThreadId thread, int64_t length_ns, const Calls& calls) {
    Add(thread, v1::TRACK_KIND_THREAD_STATE, v1::SLICE_KIND_RUNNING, {.duration_ns = length_ns});
    for (int64_t at_ns = 0; at_ns + kMillisecond <= length_ns; at_ns += kMillisecond) {
      Add(thread, v1::TRACK_KIND_SAMPLES, v1::SLICE_KIND_SAMPLE,
          {at_ns, kMillisecond, 0, kMillisecond, StackOf(calls)});
    }
  }
  void Block(Links::ThreadId thread, int64_t length_ns, const Calls& calls) {
    Add(thread, v1::TRACK_KIND_THREAD_STATE, v1::SLICE_KIND_BLOCKED,
        {.duration_ns = length_ns, .object = StackOf(calls)});
  }
  void Add(Links::ThreadId thread, v1::TrackKind track_kind, v1::SliceKind kind, Slice slice,
           std::string_view name = "event") {
    const auto [entry, added] = host_tracks_.try_emplace({thread, track_kind});
    if (added) {
      v1::Track track;
      track.set_id(entry->second = writer().NewTrackId());
      track.set_kind(track_kind);
      track.set_process(thread.first);
      track.set_thread(thread.second);
      writer().Put(track);
    }
    slice.start_ns += now_ns();
    slice.track = entry->second;
    slice.label = report().Label(kind, name);
    writer().Add(slice);
  }

  uint32_t StackOf(const Calls& calls) {
    uint32_t stack = 0;
    for (const Code& code : calls) {
      v1::Frame frame;
      frame.set_name(writer().InternString(code.name));
      frame.set_line(code.line);
      if (code.home.ends_with(".py")) {
        frame.set_kind(v1::FRAME_KIND_PYTHON);
        frame.set_file(writer().InternString(code.home));
      } else {
        frame.set_module(writer().InternString(code.home));
      }
      stack = writer().InternStack(stack, writer().InternFrame(frame));
    }
    return stack;
  }

  // In each step the host takes `host_ns`, as `describe` says, and then launches.
  v1::Diagnosis Starve(int64_t host_ns, const std::function<void(int step)>& describe) {
    for (int step = 0; step < 20; ++step) {
      describe(step);
      Compute(host_ns);
      Launch("k", 100 * kMicrosecond);
    }
    return Must(DiagnoseTrace(Finish()));
  }

 private:
  ReportWriter& writer() { return report().writer(); }

  std::map<std::pair<Links::ThreadId, v1::TrackKind>, uint32_t> host_tracks_;
};

constexpr int64_t kHostNs = 10 * kMillisecond;
constexpr auto kLauncher = SampledProgram::kLauncher;

TEST(Blame, NamesTheDeepestOwnFunctionThatHoldsMostSamples) {
  SampledProgram program;
  const Code prepare = {"void prepare_batch<int>(int)", "/app/train"};
  const v1::Diagnosis diagnosis = program.Starve(kHostNs, [&](int step) {
    program.Run(kLauncher, kHostNs,
                step % 4 == 0 ? Calls{kNativeMain, prepare, {"rare(int)", "/app/train"}}
                              : Calls{kNativeMain,
                                      prepare,
                                      {"std::chrono::steady_clock::now()", "/app/train"},
                                      {"__vdso_clock_gettime", "[vdso]"}});
  });
  const v1::Finding& finding = diagnosis.findings().at(0);
  EXPECT_EQ(finding.title(),
            "The GPU waits while the host computes, mostly in 'prepare_batch<int>'");
  EXPECT_TRUE(Mentions(finding.evidence(),
                       "in 'prepare_batch<int>', called from 'main', chiefly inside "
                       "'__vdso_clock_gettime'."));
  ASSERT_EQ(finding.stack_size(), 2);
  EXPECT_EQ(finding.stack(0).name(), prepare.name);
  EXPECT_EQ(diagnosis.gpus(0).idle(0).name(), "prepare_batch<int>");
}

TEST(Blame, AFewSamplesBlameNothing) {
  SampledProgram program;
  const v1::Diagnosis diagnosis = program.Starve(kHostNs, [&](int step) {
    program.Add(kLauncher, v1::TRACK_KIND_THREAD_STATE, v1::SLICE_KIND_RUNNING, {0, kHostNs});
    if (step % 4 != 0) return;
    program.Add(kLauncher, v1::TRACK_KIND_SAMPLES, v1::SLICE_KIND_SAMPLE,
                {0, kHostNs / 2, 0, kHostNs, program.StackOf({kScript})});
  });
  EXPECT_EQ(diagnosis.findings().at(0).title(), "The GPU waits while the host computes");
  EXPECT_EQ(diagnosis.findings(0).stack_size(), 0);
}

TEST(Blame, AStallNamesTheCallThatTheUserMade) {
  for (const bool by_os_call : {false, true}) {
    SampledProgram program;
    const Links::ThreadId bystander = program.NewProcess();
    const v1::Diagnosis diagnosis = program.Starve(0, [&](int step) {
      if (step % 10 != 7) return;
      const Calls calls = {kNativeMain, {"usleep", "/lib/libc.so.6"}, kNanosleep};
      program.Block(kLauncher, kHostNs, by_os_call ? Calls{} : calls);
      if (by_os_call) {
        program.Add(kLauncher, v1::TRACK_KIND_OS_CALL, v1::SLICE_KIND_OS_CALL, {0, kHostNs},
                    "usleep");
      }
      program.Run(bystander, kHostNs, {kGetItem});
      program.Compute(kHostNs);
    });
    const v1::Finding& finding = diagnosis.findings().at(0);
    EXPECT_EQ(finding.title(), "2 of 20 steps stall, mostly in 'usleep'");
    EXPECT_TRUE(Mentions(finding.evidence(), by_os_call ? "of that time in 'usleep'."
                                                        : "'usleep', called from 'main'."));
    EXPECT_FALSE(Mentions(finding.evidence(), "Meanwhile"));
  }
}

TEST(Blame, AWaitForWorkersNamesWhatTheyDid) {
  for (const bool asleep : {false, true}) {
    SampledProgram program;
    const std::array workers = {program.NewProcess(), program.NewProcess()};
    const Links::ThreadId idle = program.NewProcess();
    const Links::ThreadId collating = program.NewProcess();
    program.Block({0, 2}, kSecond, {{"watchdog", "/app/train.py", 3}, kNanosleep});
    const v1::Diagnosis diagnosis = program.Starve(kHostNs, [&](int) {
      program.Block(kLauncher, kHostNs, {kScript, kNextBatch, kPoll});
      program.Block(idle, kHostNs, {{"serve", "/app/train.py", 5}, kPoll});
      program.Run(collating, kHostNs, {kScript, kWorkerEntry, kNextBatch});
      for (const Links::ThreadId& worker : workers) {
        const Calls calls = {kScript, kWorkerEntry, kGetItem, kNanosleep};
        asleep ? program.Block(worker, kHostNs * 9 / 10, calls)
               : program.Run(worker, kHostNs * 9 / 10, {calls.begin(), calls.end() - 1});
      }
    });
    const v1::Finding& finding = diagnosis.findings().at(0);
    EXPECT_EQ(finding.title(), "The GPU waits while the host waits for 'Photos.__getitem__'");
    EXPECT_TRUE(Mentions(finding.evidence(),
                         "in 'Loader.__next__', called from 'step' (train.py:12). Meanwhile 2 "
                         "worker processes spent 90% of that time"));
    EXPECT_TRUE(Mentions(finding.evidence(), "'Photos.__getitem__' (data.py:41)."));
    EXPECT_EQ(*finding.names().rbegin(), "Photos.__getitem__");
    ASSERT_EQ(finding.stack_size(), 1);
    EXPECT_EQ(finding.stack(0).line(), 41);
  }
}

TEST(Blame, PreemptionIsNamedWithItsCores) {
  SampledProgram program;
  const v1::Diagnosis diagnosis = program.Starve(kHostNs, [&](int step) {
    program.Add(kLauncher, v1::TRACK_KIND_THREAD_STATE, v1::SLICE_KIND_PREEMPTED,
                {.duration_ns = kHostNs * 8 / 10, .value = 2U + step % 2});
  });
  const v1::Finding& finding = diagnosis.findings().at(0);
  EXPECT_TRUE(Mentions(finding.evidence(), "preempted for 80% of that time, on cores 2, 3."));
  EXPECT_TRUE(Mentions(finding.advice(), "affinity"));
}

TEST(Blame, AWaitForTheGpuNamesItsLineFromBacktracesOrElseSamples) {
  enum Source { kBacktraces, kSamples, kNeither };
  for (const Source source : {kBacktraces, kSamples, kNeither}) {
    SampledProgram program;
    const Calls calls = {kScript, {"at::native::item()", "/opt/libtorch_cpu.so"}};
    for (uint64_t step = 0; step < 20; ++step) {
      program.Run(kLauncher, kHostNs / 2, {kGetItem});
      program.Compute(kHostNs / 2);
      program.Launch("k", kHostNs);
      if (source == kSamples) program.Run(kLauncher, kHostNs, calls);
      if (source == kBacktraces) {
        program.Add(kLauncher, v1::TRACK_KIND_BACKTRACE, v1::SLICE_KIND_BACKTRACE,
                    {.link = 2 * step + 2, .object = program.StackOf(calls)});
      }
      program.Synchronize();
    }
    const v1::Finding finding = Must(DiagnoseTrace(program.Finish())).findings().at(0);
    EXPECT_EQ(finding.id(), "sync_gap");
    EXPECT_TRUE(Mentions(finding.advice(),
                         source == kNeither ? "--backtrace" : "with 'step' (train.py:12)."));
    EXPECT_FALSE(Mentions(finding.evidence(), "__getitem__"));
  }
}

TEST(Blame, AFunctionIsNamedWithoutItsTypes) {
  EXPECT_EQ(BareFunctionName("main"), "main");
  EXPECT_EQ(BareFunctionName("(anonymous namespace)::load(int) [clone .cold]"), "load");
  EXPECT_EQ(BareFunctionName("unsigned int a::f<b, void (c)>(int) const"), "a::f<b, void (c)>");
  EXPECT_EQ(BareFunctionName("main::{lambda(int)#1}::operator()(int) const"),
            "main::{lambda(int)#1}::operator()");
  EXPECT_EQ(BareFunctionName("Key::operator<(Key const&)"), "Key::operator<");
}

}  // namespace
}  // namespace warpline::server
