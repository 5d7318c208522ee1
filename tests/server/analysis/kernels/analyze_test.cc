#include "common/deadline.h"
#include "common/text.h"
#include "server/analysis/compare/measure.h"
#include "server/analysis/diagnosis/diagnose.h"
#include "server/analysis/kernels/baseline.h"
#include "server/analysis/stats/stats.h"
#include "server/analysis/summary.h"
#include "tests/server/analysis/kernels/measured.h"

namespace warpline::server::kernels {
namespace {

constexpr size_t kMaxReplyBytes = size_t{4} << 20;

Texts NamesIn(const v1::ListKernelsResponse& list) {
  Texts names;
  for (const v1::KernelRow& row : list.kernels()) names.push_back(row.name());
  return names;
}

TEST(ListKernels, PutsMeasuredFirstAndGivesEveryTracedKernelItsOccupancy) {
  MeasuredTrace report;
  const uint32_t slow = report.Label("void slow(int)", {.registers = 128});
  report.Launch(slow, 500);
  report.Launch(slow, 300);
  report.Launch(report.Label("quick"), 150);
  report.Launch(report.Measure(report.Label("measured"), {{kDurationNs, 70}}), 50);
  report.Label("never launched");

  const v1::ListKernelsResponse list = Must(ListKernels(report.trace, {}));
  EXPECT_EQ(NamesIn(list), (Texts{"measured", "void slow(int)", "quick"}));
  EXPECT_EQ(list.measured(), 1);
  EXPECT_EQ(list.kernels(0).duration_ns(), 70);
  const v1::KernelRow& row = list.kernels(1);
  EXPECT_EQ(row.duration_ns(), 400);
  EXPECT_EQ(row.time_percent(), 80);
  EXPECT_EQ(row.theoretical_occupancy_percent(), 25);
  EXPECT_EQ(row.occupancy_limiter(), "registers");
  EXPECT_EQ(report.Analyze(slow).occupancy().by_block_size_size(), 32);

  EXPECT_EQ(NamesIn(Must(ListKernels(report.trace, {}, {.first = 2}))), Texts{"quick"});
  EXPECT_EQ(Must(ListKernels(report.trace, {}, {.max_bytes = 1})).kernels_size(), 1);
  v1::ListKernelsRequest request;
  request.set_pattern("^slow$");
  EXPECT_EQ(NamesIn(Must(ListKernels(report.trace, request))), Texts{"void slow(int)"});
  request.set_measured_only(true);
  EXPECT_EQ(Must(ListKernels(report.trace, request)).total(), 0);
  request.set_pattern("(");
  EXPECT_TRUE(Fails(ListKernels(report.trace, request), Code::kInvalidArgument));
  EXPECT_TRUE(Fails(WithDeadline(1, [&] { return ListKernels(report.trace, {}).status(); }),
                    Code::kDeadlineExceeded));
}

TEST(AnalyzeKernel, ShowsTheMedianLaunchOrTheChosenOne) {
  MeasuredTrace report;
  const uint32_t label = report.Label("work");
  for (const double ns : {900, 100, 300}) report.Measure(label, {{kDurationNs, ns}});
  EXPECT_EQ(report.Analyze(label).launch(), 2);
  v1::GetKernelRequest request;
  request.set_launch(0);
  EXPECT_EQ(ValueIn(Must(AnalyzeKernel(report.trace, request)), "duration"), 900);
  request.set_launch(3);
  EXPECT_TRUE(Fails(AnalyzeKernel(report.trace, request), Code::kNotFound, "3 measured launches"));
  request.set_kernel(9);
  EXPECT_TRUE(Fails(AnalyzeKernel(report.trace, request), Code::kNotFound, "no kernel 9"));
}

TEST(KernelBaseline, IsOfTheSameNameAndIfPossibleShape) {
  MeasuredTrace base;
  const uint32_t other =
      base.Measure(base.Label("void f<(bool)1>(T1)", {.blocks = 5}), {{kDramRead, 1}});
  base.Measure(base.Label("void f<(bool)1>(T1)"), {{kDramRead, 2}});
  MeasuredTrace report;
  const uint32_t label = report.Measure(report.Label("void f<true>(int)"), {{kDramRead, 3}});
  report.Measure(report.Label("new"), {});

  v1::KernelAnalysis analysis = report.Analyze(label);
  Must(AddBaseline(base.trace, std::nullopt, &analysis));
  EXPECT_EQ(FigureIn(analysis, "dram_read")->baseline(), 2);
  EXPECT_EQ(analysis.memory().flows(0).amount().baseline(), 2);
  Must(AddBaseline(base.trace, other, &analysis));
  EXPECT_EQ(FigureIn(analysis, "dram_read")->baseline(), 1);
  EXPECT_TRUE(Mentions(Join(analysis.notes(), " "), "another grid or block"));
  EXPECT_TRUE(Fails(AddBaseline(base.trace, 9, &analysis), Code::kNotFound, "the baseline"));

  v1::ListKernelsResponse list = Must(ListKernels(report.trace, {}));
  AddBaseline(base.trace, &list);
  EXPECT_EQ(list.kernels(0).baseline().launch().grid_x(), 10'000);
  EXPECT_FALSE(list.kernels(1).has_baseline());
}

class KernelSourceTest : public testing::Test {
 protected:
  void Begin(const Texts& reasons) {
    v1::KernelSamples& samples = report_.trace.samples.emplace_back();
    samples.set_launches(1);
    samples.mutable_reasons()->Assign(reasons.begin(), reasons.end());
  }

  v1::Instruction* Sample(uint32_t offset, const std::string& file, uint32_t line, uint32_t reason,
                          uint64_t count) {
    v1::Instruction* instruction = report_.trace.samples.back().add_instructions();
    instruction->set_function(report_.Text("_Z4workPf"));
    instruction->set_offset(offset);
    if (!file.empty()) instruction->set_file(report_.Text(file));
    instruction->set_line(line);
    instruction->add_reasons(reason);
    instruction->add_samples(count);
    return instruction;
  }

  std::string Notes() const { return Join(report_.Analyze(label_).notes(), " "); }

  MeasuredTrace report_;
  uint32_t label_ = report_.Label("work(float*)");
};

TEST_F(KernelSourceTest, MergesLaunchesAndPlacesAFindingByItsStalls) {
  report_.Measure(label_, {{kCompute, 5},
                           {kMemory, 99},
                           {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", 31},
                           {"l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", 32}});
  report_.trace.sources["a.cu"] = "text";
  Begin({"barrier", "mio_throttle"});
  Sample(16, "a.cu", 8, 1, 100)->set_sass("LDS");
  Sample(0, "a.cu", 5, 0, 400);
  Begin({"mio_throttle", "no_instructions"});
  Sample(16, "a.cu", 8, 0, 50);
  Sample(32, "b.h", 1, 1, 1);

  const v1::KernelAnalysis analysis = report_.Analyze(label_);
  const v1::KernelSource& source = analysis.source();
  EXPECT_EQ(source.samples(), 551);
  EXPECT_EQ(source.launches(), 2);
  EXPECT_EQ(source.functions(0), "work(float*)");
  EXPECT_EQ(source.lines(0).line(), 5);
  EXPECT_EQ(source.lines(1).samples(), 150);
  EXPECT_EQ(source.reasons(static_cast<int>(source.lines(1).stalls(0).reason())).id(),
            "mio_throttle");
  EXPECT_EQ(source.reasons(2).label(), "Instruction fetch");
  EXPECT_EQ(source.instructions(1).sass(), "LDS");
  EXPECT_EQ(source.files(0).text(), "text");
  EXPECT_FALSE(source.files(1).has_text());
  EXPECT_EQ(analysis.kernel().findings(0).line(), 8);
  for (const char* part : {"-lineinfo", "nvdisasm", "too few"})
    EXPECT_FALSE(Mentions(Notes(), part));
}

TEST_F(KernelSourceTest, SaysWhatIsMissing) {
  Begin({"wait"});
  report_.trace.samples.back().set_dropped(40);
  Sample(0, "", 0, 0, 3);
  for (const char* part : {"-lineinfo", "nvdisasm", "too few", "dropped 40 samples"})
    EXPECT_TRUE(Mentions(Notes(), part));
}

TEST_F(KernelSourceTest, NeitherRepeatsTheReportNorAsksToCompileALibrary) {
  Begin({"wait"});
  Sample(0, "", 0, 0, 3);
  report_.trace.notes.emplace_back("The host has no nvdisasm.");
  report_.trace.labels.back().set_name(report_.Text("void at::native::reduce_kernel<4>(int)"));
  EXPECT_TRUE(Mentions(Notes(), "a library's"));
  for (const char* part : {"-lineinfo", "takes nvdisasm"}) EXPECT_FALSE(Mentions(Notes(), part));
}

TEST_F(KernelSourceTest, KeepsTheHottestOfAHugeKernelWithinOneReply) {
  constexpr uint32_t kInstructions = 60'000;
  Begin({"wait"});
  for (uint32_t i = 0; i < kInstructions; ++i) {
    Sample(i, Format("{}.cu", i % 8), i, 0, i + 1)->set_sass(std::string(80, 'x'));
  }
  for (int i = 0; i < 8; ++i) report_.trace.sources[Format("{}.cu", i)] = std::string(1 << 20, 'y');
  const v1::KernelAnalysis analysis = report_.Analyze(label_);
  const v1::KernelSource& source = analysis.source();
  EXPECT_LT(analysis.ByteSizeLong(), kMaxReplyBytes * 2 / 3);
  EXPECT_EQ(source.instructions_size() + source.omitted_instructions(), kInstructions);
  EXPECT_EQ(source.instructions().rbegin()->samples(), kInstructions);
  EXPECT_TRUE(source.files(static_cast<int>(source.lines(0).file())).has_text());
  EXPECT_TRUE(Mentions(Join(analysis.notes(), " "), "and 6 other files is left out"));
}

TEST(MeasuredReport, IsSummarisedAndItsEmptyViewsPointToKernels) {
  MeasuredTrace report;
  const uint32_t label = report.Label("work");
  for (const double ns : {100, 200}) report.Measure(label, {{kDurationNs, ns}});
  v1::Summary summary = Summarize(report.trace);
  EXPECT_EQ(summary.kernel_count(), 2);
  EXPECT_EQ(summary.kernel_ns(), 300);
  EXPECT_EQ(summary.gpus(0).gpu().name(), "NVIDIA H100");
  EXPECT_EQ(summary.kernel_names().names(0), "work");
  EXPECT_TRUE(Mentions(Must(DiagnoseTrace(report.trace)).verdict(), "warpline kernels"));
  EXPECT_TRUE(Mentions(Must(PrepareStats(report.trace, "cuda_gpu_kern_sum")).head().notes(0),
                       "warpline kernels"));
  EXPECT_TRUE(Fails(Measure(report.trace, {}), Code::kFailedPrecondition, "kernels --baseline"));

  report.Launch(label, 90);
  summary = Summarize(report.trace);
  EXPECT_EQ(summary.measured_launches(), 2);
  EXPECT_EQ(summary.kernel_ns(), 90);
  EXPECT_EQ(summary.gpus_size(), 1);
  EXPECT_TRUE(Must(PrepareStats(report.trace, "cuda_gpu_kern_sum")).head().notes().empty());
}

}  // namespace
}  // namespace warpline::server::kernels
