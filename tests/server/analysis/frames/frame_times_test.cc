#include "server/analysis/compare/check.h"
#include "server/analysis/compare/diff.h"
#include "tests/server/analysis/stats/scene.h"
#include "tests/server/formats/imported.h"

namespace warpline::server {
namespace {

using stats::Lines;

// 1,000 frames, on each of which the GPU works for 9.5 ms.
Trace CaptureOfFrames(const std::function<double(int)>& milliseconds,
                      const std::string& application = "game.exe", const std::string& more = "") {
  std::string csv = "Application,ProcessID,FrameTime,GPUBusy\n";
  for (int i = 0; i < 1000; ++i) csv += Format("{},1,{:.4f},9.5\n", application, milliseconds(i));
  return Must(ImportBytes(csv + more));
}

TEST(FrameStats, GiveRatesPercentilesAndStutters) {
  // Twenty slow frames, of 21 to 40 ms.
  const Trace trace = CaptureOfFrames([](int i) { return i % 50 == 49 ? 21 + i / 50 : 10; });
  EXPECT_EQ(Lines(trace, "frame_sum", {"count", "total_ns", "avg_fps", "low_1_fps", "low_0_1_fps"}),
            Texts{"1000 10410000000 96.1 28.2 25"});
  EXPECT_EQ(Lines(trace, "frame_sum", {"median_ns", "p95_ns", "p99_ns", "max_ns", "stutters"}),
            Texts{"10000000 10000000 30000000 40000000 20"});
  EXPECT_EQ(Lines(trace, "frame_sum", {"gpu_busy_avg_ns", "cpu_busy_avg_ns", "gpu_bound_percent"}),
            Texts{"9500000 - 98"});

  v1::EventFilter filter;
  filter.set_start_ns(485'000'000);
  filter.set_end_ns(500'000'000);
  EXPECT_EQ(Lines(trace, "frame_trace", {"duration_ns", "stutter"}, filter),
            (Texts{"10000000 -", "21000000 yes"}));
  EXPECT_EQ(Lines(trace, "frame_sum", {"count", "stutters"}, filter), Texts{"2 1"});
}

TEST(FrameStats, NeitherAHeavierSceneNorAnUnseenDelayIsAStutter) {
  EXPECT_EQ(
      Lines(CaptureOfFrames([](int i) { return i < 900 ? 10 : 30; }), "frame_sum", {"stutters"}),
      Texts{"0"});
  EXPECT_EQ(
      Lines(CaptureOfFrames([](int i) { return i == 500 ? 4 : 1; }), "frame_sum", {"stutters"}),
      Texts{"0"});
}

Runs RunOfFrames(const Trace& trace) {
  return {std::make_shared<const Measurements>(Must(Measure(trace)))};
}

// The gates that did not pass.
Result<Texts> FailedFrameGates(const Trace& base, const Trace& next) {
  v1::CheckReportsRequest request;
  request.add_base_reports("base");
  ASSIGN_OR_RETURN(const auto response, CheckRuns(RunOfFrames(base), RunOfFrames(next), request));
  Texts failed;
  for (const v1::Gate& gate : response.gates()) {
    if (gate.verdict() == v1::VERDICT_PASSED) continue;
    EXPECT_EQ(gate.verdict(), v1::VERDICT_REGRESSED) << gate.detail();
    failed.push_back(gate.limit().name().empty() ? "mean" : gate.limit().name());
  }
  return failed;
}

double JitteryFrame(int i) { return 10 + 0.1 * (i % 7); }

TEST(FrameCheck, TellsASlowdownFromNewStuttersAndFromNoChange) {
  const Trace base = CaptureOfFrames(JitteryFrame);
  const auto failed = [&](const std::function<double(int)>& milliseconds) {
    return Must(FailedFrameGates(base, CaptureOfFrames(milliseconds)));
  };
  EXPECT_EQ(failed([](int i) { return JitteryFrame(i + 3); }), Texts());
  EXPECT_EQ(failed([](int i) { return 1.1 * JitteryFrame(i); }),
            (Texts{"mean", "frame: 99th percentile", "frame: median"}));
  EXPECT_EQ(failed([](int i) { return i % 50 == 0 ? 25 : JitteryFrame(i); }),
            Texts{"frame: 99th percentile"});
}

TEST(FrameCheck, TimesTheApplicationAndNotTheDesktop) {
  const Trace trace =
      CaptureOfFrames(JitteryFrame, "DWM.exe", "game.exe,2,20,1\ngame.exe,2,30,1\n");
  const Measurements measured = Must(Measure(trace));
  EXPECT_EQ(measured.run.mean_step_ns(), 25'000'000);
  EXPECT_EQ(measured.omissions,
            Texts{"has 2 swap chains, and only the busiest of game.exe is timed"});
  EXPECT_TRUE(Fails(FailedFrameGates(trace, CaptureOfFrames(JitteryFrame, "editor.exe")),
                    Code::kFailedPrecondition, "has the frames of editor.exe"));
}

}  // namespace
}  // namespace warpline::server
