#include "server/analysis/kernels/baseline.h"

#include "common/text.h"
#include "tests/server/analysis/kernels/measured.h"

namespace warpline::server::kernels {
namespace {

// Of one kernel. A duration of 0 leaves that kind out.
MeasuredTrace TimedKernel(int64_t traced_ns, double measured_ns) {
  MeasuredTrace report;
  const uint32_t label = report.Label("work");
  if (traced_ns > 0) report.Launch(label, traced_ns);
  if (measured_ns > 0) report.Measure(label, {{kDurationNs, measured_ns}});
  return report;
}

v1::KernelAnalysis Against(const MeasuredTrace& baseline, const MeasuredTrace& report) {
  v1::KernelAnalysis analysis = report.Analyze(report.trace.labels.size() - 1);
  EXPECT_TRUE(AddBaseline(baseline.trace, std::nullopt, &analysis).ok());
  return analysis;
}

TEST(KernelDurations, AreComparedOnlyWithTheirKind) {
  const auto change = [](const MeasuredTrace& baseline, const MeasuredTrace& report) {
    const v1::DurationChange one = Against(baseline, report).kernel().change();
    return std::tuple(one.traced(), one.baseline_ns(), one.duration_ns());
  };
  EXPECT_EQ(change(TimedKernel(100, 0), TimedKernel(106, 300)), std::tuple(true, 100.0, 106.0));
  EXPECT_EQ(change(TimedKernel(100, 200), TimedKernel(106, 300)), std::tuple(true, 100.0, 106.0));
  EXPECT_EQ(change(TimedKernel(0, 200), TimedKernel(106, 300)), std::tuple(false, 200.0, 300.0));
  const v1::KernelAnalysis unlike = Against(TimedKernel(100, 0), TimedKernel(0, 300));
  EXPECT_FALSE(unlike.kernel().has_change());
  EXPECT_TRUE(Mentions(Join(unlike.notes(), " "), "differ in kind"));
}

TEST(KernelDurations, AMeasuredLaunchFarFromTheTracedMeanIsNoted) {
  for (const auto& [measured_ns, noted] : {std::pair{160, true}, {140, false}, {60, true}}) {
    const MeasuredTrace report = TimedKernel(100, measured_ns);
    const std::string notes = Join(report.Analyze(report.trace.labels.size() - 1).notes(), " ");
    EXPECT_EQ(notes.find("may not be typical") != notes.npos, noted) << measured_ns;
  }
}

}  // namespace
}  // namespace warpline::server::kernels
