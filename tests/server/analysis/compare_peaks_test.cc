#include "common/clock.h"
#include "common/report/late_memory.h"
#include "common/text.h"
#include "server/analysis/compare/check.h"
#include "server/analysis/compare/diff.h"
#include "server/analysis/compare/peak_diff.h"
#include "tests/support/cpu_report.h"

namespace warpline::server {
namespace {

constexpr int64_t kPeakMiB = int64_t{1} << 20;

// One event of a program's memory.
struct PeakEvent {
  int64_t bytes = 0;
  v1::SliceKind kind = v1::SLICE_KIND_ALLOCATION;
  v1::MemoryKind where = v1::MEMORY_KIND_DEVICE;
  v1::Allocator allocator = v1::ALLOCATOR_DRIVER;
  uint32_t gpu = 0;
  // By default one of its own.
  uint64_t address = 0;
  std::string range;
  TestFrame caller;
};

struct PeakProgram {
  std::vector<PeakEvent> events;
  bool traced = true;
  bool attached = false;
  bool has_kernel = true;
  std::string note;
  std::string loss;
  int exit_code = 0;
};

PeakEvent DeviceMiB(int64_t size) { return {.bytes = size * kPeakMiB}; }
PeakEvent TensorMiB(int64_t size) {
  return {.bytes = size * kPeakMiB, .allocator = v1::ALLOCATOR_FRAMEWORK};
}
PeakEvent RefusedMiB(int64_t size) {
  return {.bytes = size * kPeakMiB, .kind = v1::SLICE_KIND_FAILED_ALLOCATION};
}

class PeakReport : public TestReport {
 public:
  PeakReport() : thread_(this, AddProcess(this, 7, "app"), 7) {
    for (const char* uuid : {"GPU-a", "GPU-b"}) {
      v1::Gpu gpu;
      gpu.set_id(writer().NewGpuId());
      gpu.set_uuid(uuid);
      writer().Put(gpu);
    }
  }

  uint32_t TrackOnGpu(v1::TrackKind kind, uint32_t gpu) {
    const auto [known, added] = tracks_.try_emplace({kind, gpu});
    if (!added) return known->second;
    v1::Track track;
    track.set_id(known->second = writer().NewTrackId());
    track.set_kind(kind);
    track.set_gpu(gpu);
    if (kind == v1::TRACK_KIND_TENSORS) track.set_thread(7);
    writer().Put(track);
    return track.id();
  }

  void AddEvent(const PeakEvent& event) {
    const auto time_ns = static_cast<int64_t>(++link_) * kMicrosecond;
    const bool is_tensor = event.allocator == v1::ALLOCATOR_FRAMEWORK;
    if (!event.range.empty()) thread_.Range({time_ns - 10, time_ns + 20}, event.range);
    if (!is_tensor) thread_.GpuCall({time_ns, time_ns + 10}, "cudaMalloc", link_);
    if (!event.caller.name.empty()) thread_.Backtrace(time_ns, link_, {event.caller});
    v1::Label label;
    label.set_kind(event.kind);
    label.mutable_transfer()->set_destination(event.where);
    label.mutable_transfer()->set_allocator(event.allocator);
    const v1::TrackKind kind = is_tensor ? v1::TRACK_KIND_TENSORS : v1::TRACK_KIND_MEMORY;
    writer().Add({.start_ns = time_ns,
                  .link = link_,
                  .value = static_cast<uint64_t>(event.bytes),
                  .object = event.address != 0 ? event.address : link_ << 40,
                  .track = TrackOnGpu(kind, event.gpu),
                  .label = writer().InternLabel(label)});
  }

 private:
  TestThread thread_;
  std::map<std::pair<v1::TrackKind, uint32_t>, uint32_t> tracks_;
  uint64_t link_ = 0;
};

Runs RunsOfPrograms(const std::vector<PeakProgram>& programs) {
  static int recordings = 0;
  Runs runs;
  for (const PeakProgram& program : programs) {
    PeakReport report;
    for (const PeakEvent& event : program.events) report.AddEvent(event);
    if (program.has_kernel) {
      report.Add(report.TrackOnGpu(v1::TRACK_KIND_STREAM, 0), report.Kernel("work"), kSecond,
                 2 * kSecond);
    }
    Trace trace = report.FinishAndLoad(2 * kSecond);
    trace.origin.set_start_unix_ns(++recordings);
    trace.origin.set_traced_memory(program.traced);
    trace.origin.set_attached(program.attached);
    if (trace.ending) trace.ending->mutable_exit()->set_code(program.exit_code);
    if (!program.note.empty()) trace.notes.push_back(program.note);
    Measurements measured = Must(Measure(trace));
    if (!program.loss.empty()) {
      // Too few to spoil the report as a whole.
      trace.losses[program.loss] = 1;
      measured.memory = MeasureMemory(trace);
    }
    measured.title = "'app'";
    runs.push_back(std::make_shared<const Measurements>(std::move(measured)));
  }
  return runs;
}

std::vector<PeakProgram> ProgramsOfMiB(const std::vector<int64_t>& sizes) {
  std::vector<PeakProgram> programs;
  programs.reserve(sizes.size());
  for (const int64_t size : sizes) programs.push_back({{DeviceMiB(size)}});
  return programs;
}

Result<v1::CheckReportsResponse> CheckGrowth(const std::vector<PeakProgram>& base,
                                             const std::vector<PeakProgram>& next,
                                             std::optional<double> percent = {}) {
  v1::CheckReportsRequest request;
  request.add_base_reports("base");
  if (percent) request.set_max_memory_growth_percent(*percent);
  return CheckRuns(RunsOfPrograms(base), RunsOfPrograms(next), request);
}

Result<v1::CheckReportsResponse> CheckSize(const std::vector<PeakProgram>& next, int64_t bytes,
                                           v1::Subject subject = v1::SUBJECT_PEAK_MEMORY) {
  v1::CheckReportsRequest request;
  v1::Limit* limit = request.add_limits();
  limit->set_subject(subject);
  limit->set_max_bytes(bytes);
  return CheckRuns({}, RunsOfPrograms(next), request);
}

// Such as "memory passed, tensors regressed".
std::string PeakVerdicts(Result<v1::CheckReportsResponse> result) {
  const auto last_word = [](const std::string& name) {
    return Lowercase(name.substr(name.rfind('_') + 1));
  };
  const v1::CheckReportsResponse response = Must(std::move(result));
  Texts verdicts;
  for (const v1::Gate& gate : response.gates()) {
    if (!gate.has_peak()) continue;
    EXPECT_GE(response.verdict(), gate.verdict());
    verdicts.push_back(last_word(v1::Subject_Name(gate.peak().subject())) + " " +
                       last_word(v1::Verdict_Name(gate.verdict())));
  }
  return Join(verdicts, ", ");
}

Texts ChangedSitesOf(const PeakProgram& base, const PeakProgram& next) {
  const v1::Comparison comparison = CompareRuns(RunsOfPrograms({base}), RunsOfPrograms({next}));
  Texts sites;
  for (const v1::MemoryDifference& site : comparison.peak_sites()) {
    sites.push_back(Format("{}: {:+}", site.name(), site.change_bytes() / kPeakMiB));
  }
  return sites;
}

TEST(PeakGates, GateGrowthUnaskedOnlyIfAllRunsTracedMemory) {
  const PeakProgram base = {{DeviceMiB(100)}};
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, ProgramsOfMiB({105}))), "memory passed");
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, ProgramsOfMiB({106}))), "memory regressed");
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, ProgramsOfMiB({106}), 6)), "memory passed");
  const PeakProgram untraced = {.events = {DeviceMiB(200)}, .traced = false};
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {untraced})), "");
  EXPECT_TRUE(Mentions(Must(CheckGrowth({base}, {untraced})).notes(0), "is not gated"));
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {untraced}, 5)), "memory regressed");
}

TEST(PeakGates, AnUnknownPeakIsNeitherZeroNorWithinALimit) {
  const PeakProgram whole = {{DeviceMiB(100)}};
  const PeakEvent frees_unknown = {.bytes = kPeakMiB, .kind = v1::SLICE_KIND_RELEASE};
  for (const PeakProgram& unknown :
       std::vector<PeakProgram>{{},
                                {.events = {DeviceMiB(1)}, .attached = true},
                                {.events = {DeviceMiB(1)}, .note = std::string(kLateMemoryNote)},
                                {.events = {frees_unknown, DeviceMiB(1)}, .traced = false}}) {
    EXPECT_EQ(PeakVerdicts(CheckGrowth({unknown}, {whole})), "");
    EXPECT_EQ(PeakVerdicts(CheckGrowth({whole}, {unknown})),
              unknown.traced ? "memory inconclusive" : "");
    for (const auto& result : {CheckGrowth({unknown}, {whole}, 5),
                               CheckGrowth({whole}, {unknown}, 5), CheckSize({unknown}, 1 << 30)}) {
      EXPECT_TRUE(Fails(result, Code::kFailedPrecondition, "cannot be judged"));
    }
    const v1::Comparison diff = CompareRuns(RunsOfPrograms({unknown}), RunsOfPrograms({whole}));
    EXPECT_TRUE(diff.peaks().empty());
    EXPECT_TRUE(Mentions(Join(diff.notes(), "\n"), "peak memory is not compared"));
    v1::TrendPoint point;
    FillPeakPoint(*RunsOfPrograms({unknown})[0], v1::SUBJECT_PEAK_MEMORY, &point);
    EXPECT_TRUE(!point.has_bytes() && point.problem().starts_with("it "));
  }
}

TEST(PeakGates, AKindThatARunWasSeenNotToUseIsZero) {
  const PeakProgram base = {{DeviceMiB(100)}};
  const PeakProgram pins = {
      {DeviceMiB(100), {.bytes = 8 * kPeakMiB, .where = v1::MEMORY_KIND_PINNED}}};
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {pins})), "memory passed, pinned regressed");
  EXPECT_EQ(PeakVerdicts(CheckSize({base}, 0, v1::SUBJECT_PEAK_PINNED)), "pinned passed");
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {{{DeviceMiB(100), TensorMiB(9)}}})), "memory passed");
}

TEST(PeakGates, AFailedAllocationNeverLooksLikeASaving) {
  const PeakProgram base = {{DeviceMiB(100)}};
  const PeakProgram far = {{DeviceMiB(60), RefusedMiB(60)}};
  const PeakProgram near = {{DeviceMiB(60), RefusedMiB(10)}};
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {far})), "memory regressed");
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {base, far, base})), "memory regressed");
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {near})), "memory inconclusive");
  EXPECT_EQ(PeakVerdicts(CheckGrowth({near}, {base})), "memory inconclusive");
  EXPECT_EQ(PeakVerdicts(CheckGrowth({near, base}, {base})), "memory passed");
  EXPECT_EQ(PeakVerdicts(CheckSize({far}, 100 * kPeakMiB)), "memory regressed");
  EXPECT_EQ(PeakVerdicts(CheckSize({near}, 100 * kPeakMiB)), "memory inconclusive");
  const PeakProgram retried = {{RefusedMiB(100), DeviceMiB(100)}};
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {retried})), "memory passed");
  EXPECT_TRUE(Fails(CheckGrowth({base}, {{.events = far.events, .exit_code = 1}}),
                    Code::kFailedPrecondition, "status 1; it failed to allocate 60.0 MiB"));
}

TEST(PeakGates, OnlyALossThatMayBeOfMemoryCastsDoubt) {
  const auto after_losing = [](const std::string& cause, int64_t size) {
    return PeakVerdicts(
        CheckGrowth(ProgramsOfMiB({100}), {{.events = {DeviceMiB(size)}, .loss = cause}}));
  };
  EXPECT_EQ(after_losing("CUPTI dropped them", 100), "memory inconclusive");
  EXPECT_EQ(after_losing("CUPTI dropped them", 200), "memory inconclusive");
  EXPECT_EQ(after_losing("NVTX ranges nested too deeply", 200), "memory regressed");
}

TEST(PeakGates, VirtualMemoryThatOneSideCouldNotSeeIsNoGrowth) {
  const PeakProgram base = {.events = {DeviceMiB(10)}, .traced = false};
  const PeakProgram next = {
      {DeviceMiB(10), {.bytes = 90 * kPeakMiB, .allocator = v1::ALLOCATOR_VIRTUAL}}};
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {next}, 5)), "memory inconclusive");
}

TEST(PeakGates, ATinyGrowthDoesNotCountButASizeIsExact) {
  const PeakProgram base = {{{.bytes = 512}}};
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, {{{{.bytes = 4096}}}})), "memory passed");
  EXPECT_EQ(PeakVerdicts(CheckGrowth({base}, ProgramsOfMiB({2}))), "memory regressed");
  EXPECT_EQ(PeakVerdicts(CheckSize(ProgramsOfMiB({1}), kPeakMiB)), "memory passed");
  EXPECT_EQ(Must(CheckSize(ProgramsOfMiB({2}), 2 * kPeakMiB - 1)).gates(0).detail(),
            "2,097,152 B is over the budget of 2,097,151 B");
}

TEST(PeakGates, SeveralRunsShowTheNoise) {
  const auto verdicts = [](const std::vector<int64_t>& base, const std::vector<int64_t>& next) {
    return PeakVerdicts(CheckGrowth(ProgramsOfMiB(base), ProgramsOfMiB(next)));
  };
  EXPECT_EQ(verdicts({100, 100, 120}, {120, 120, 100}), "memory inconclusive");
  EXPECT_EQ(verdicts({100, 101, 102}, {102, 100, 103}), "memory passed");
  EXPECT_EQ(verdicts({100}, {120, 120, 400}), "memory regressed");
  EXPECT_EQ(verdicts({100, 100, 100, 100, 300}, {120}), "memory regressed");
  EXPECT_EQ(PeakVerdicts(CheckSize(ProgramsOfMiB({90, 90, 110}), 100 * kPeakMiB)),
            "memory regressed");
}

TEST(PeakGates, APeakIsOfOneGpuAtOneMoment) {
  const PeakProgram program = {
      {{.bytes = 70 * kPeakMiB, .gpu = 1, .address = 16},
       DeviceMiB(50),
       {.bytes = 70 * kPeakMiB, .kind = v1::SLICE_KIND_RELEASE, .gpu = 1, .address = 16},
       {.bytes = 60 * kPeakMiB, .gpu = 1}}};
  const v1::Comparison diff =
      CompareRuns(RunsOfPrograms(ProgramsOfMiB({100})), RunsOfPrograms({program}));
  ASSERT_EQ(diff.peaks_size(), 1);
  EXPECT_EQ(diff.peaks(0).new_bytes(), 70 * kPeakMiB);
  EXPECT_TRUE(Mentions(Join(diff.notes(), "\n"), "of 1 in the base and 2 now"));
}

TEST(PeakGates, TensorsAreGatedApartFromTheBlocksThatHoldThem) {
  const auto result =
      CheckGrowth({{{DeviceMiB(100), TensorMiB(50)}}}, {{{DeviceMiB(100), TensorMiB(80)}}});
  EXPECT_EQ(PeakVerdicts(result), "memory passed, tensors regressed");
  ASSERT_EQ(result->peak_causes_size(), 1);
  EXPECT_EQ(result->peak_causes(0).name(), "Blocks of 80.0 MiB");
  EXPECT_TRUE(result->causes().empty());
  EXPECT_EQ(PeakVerdicts(CheckGrowth({{.events = {TensorMiB(50)}, .has_kernel = false}},
                                     {{.events = {TensorMiB(80)}, .has_kernel = false}})),
            "tensors regressed");
}

TEST(PeakGates, ALimitMustSuitItsSubject) {
  EXPECT_TRUE(Fails(CheckSize(ProgramsOfMiB({1}), 1, v1::SUBJECT_KERNEL), Code::kInvalidArgument,
                    "only a peak"));
  EXPECT_TRUE(Fails(CheckSize(ProgramsOfMiB({1}), -1), Code::kInvalidArgument, "8 EiB"));
  EXPECT_TRUE(Fails(CheckGrowth(ProgramsOfMiB({1}), ProgramsOfMiB({1}), -1), Code::kInvalidArgument,
                    "0 or more"));
}

TEST(PeakSites, AFunctionIsOneSiteWhereverItsLinesMove) {
  const auto from = [](int64_t size, const char* function, uint32_t line) {
    return PeakEvent{.bytes = size * kPeakMiB, .caller = {function, "/src/model.py", line}};
  };
  const PeakProgram base = {{from(10, "load", 5), from(20, "grow", 30), from(4, "grow", 31)}};
  const PeakProgram next = {{from(10, "load", 30), from(50, "grow", 31), from(4, "grow", 32)}};
  EXPECT_EQ(ChangedSitesOf(base, next), Texts{"grow in model.py, line 31: +30"});
  EXPECT_EQ(ChangedSitesOf({{DeviceMiB(10), DeviceMiB(20), DeviceMiB(4)}}, next),
            (Texts{"Blocks of 50.0 MiB: +50", "Blocks of 20.0 MiB: -20"}));
}

TEST(PeakSites, ARangeIsOneSiteWhateverItsNumber) {
  EXPECT_EQ(ChangedSitesOf({{{.bytes = 10 * kPeakMiB, .range = "step 3"}}},
                           {{{.bytes = 15 * kPeakMiB, .range = "step 90"}}}),
            Texts{"step #: +5"});
}

}  // namespace
}  // namespace warpline::server
