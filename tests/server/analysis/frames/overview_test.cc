#include "server/analysis/frames/overview.h"

#include "server/analysis/summary.h"
#include "tests/server/analysis/frames/rendered.h"
#include "tests/server/analysis/stats/scene.h"
#include "tests/server/formats/imported.h"
#include "tests/support/cpu_report.h"

namespace warpline::server {
namespace {

using stats::Lines;

v1::GetFramesRequest RequestOfFrames(uint64_t first, uint64_t count, uint32_t points = 0) {
  v1::GetFramesRequest request;
  request.set_first_frame(first);
  request.set_frame_count(count);
  request.set_max_points(points);
  return request;
}

// Ten frames whose colour pass takes 1, 2, ... 10 ms, and a copy after the last. The host
// never waits, so all of the work runs after its frame.
Trace TenGrowingFrames() {
  TestReport report;
  SimulatedRenderer game(&report.writer());
  for (int frame = 0; frame < 10; ++frame) {
    game.Submit();
    game.Label("scene", [&] {
      game.Label("scene/cull", [&] {
        game.Dispatch("mark", "cull", 100 * kMicrosecond);
        game.Dispatch("compact", "cull", 200 * kMicrosecond);
      });
      game.RenderPass("colour", "lit", (frame + 1) * kMillisecond);
    });
    game.RenderPass("overlay", "lit", 50 * kMicrosecond);
    game.Dispatch("histogram", "", 20 * kMicrosecond);
    game.Present();
  }
  game.Submit();
  game.Copy(1300 * kMicrosecond);
  return report.FinishAndLoad();
}

TEST(GpuCosts, RankPassesPipelinesAndLabelsWithTheirStatistics) {
  const Trace trace = TenGrowingFrames();
  const Texts keys = {"name",  "count",    "total_ns",  "per_frame_ns",
                      "draws", "vertices", "fragments", "invocations"};
  EXPECT_EQ(Lines(trace, "gpu_pass_sum", keys),
            (Texts{"colour 10 55000000 5500000 20 60 2000 -", "cull 20 3000000 300000 - - - 1280",
                   "[Vulkan copy buffer] 1 1300000 0 - - - -",
                   "overlay 10 500000 50000 20 60 2000 -", "histogram 10 200000 20000 - - - 640"}));
  EXPECT_EQ(Lines(trace, "gpu_pass_sum", {"kind", "time_percent"})[1], "compute 5");
  EXPECT_EQ(Lines(trace, "gpu_pipeline_sum", keys),
            (Texts{"lit 20 55500000 5550000 40 120 4000 -", "compact 10 2000000 200000 - - - 640",
                   "mark 10 1000000 100000 - - - 640", "histogram 10 200000 20000 - - - 640"}));
  EXPECT_EQ(Lines(trace, "gpu_label_sum", keys),
            (Texts{"scene 10 58000000 5800000 20 60 2000 1280",
                   "scene/cull 10 3000000 300000 - - - 1280"}));
}

TEST(GpuCosts, GiveTheFramesOfATimeTheirWorkThatRunsAfterIt) {
  const Trace trace = RenderWithOddFrame({});
  v1::EventFilter filter;
  filter.set_start_ns(101 * kMillisecond);
  filter.set_end_ns(119 * kMillisecond);
  EXPECT_EQ(Lines(trace, "gpu_pass_sum", {"name", "per_frame_ns"}, filter),
            (Texts{"colour 4000000", "shadows 1000000"}));
  // Only the first pass has begun.
  filter.set_start_ns(0);
  filter.set_end_ns(1500 * kMicrosecond);
  EXPECT_EQ(Lines(trace, "gpu_pipeline_sum", {"name", "count"}, filter), Texts{"depth 1"});
}

TEST(GpuCosts, LeaveOutCudaAndOpenCl) {
  stats::Scene scene;
  scene.Launch("kernel", 0, {10, 20});
  EXPECT_EQ(Lines(scene.trace(), "gpu_pass_sum"), Texts());
  const v1::Frames frames = Must(OverviewOfFrames(scene.trace()));
  EXPECT_EQ(frames.ByteSizeLong(), 0);
}

TEST(FrameOverview, GivesAFrameTheWorkThatItSubmitted) {
  const v1::Frames frames = Must(OverviewOfFrames(TenGrowingFrames(), RequestOfFrames(6, 2)));
  EXPECT_EQ(frames.series(0).frame_count(), 10);
  EXPECT_EQ(frames.statistics().count(), 2);
  EXPECT_EQ(frames.statistics().start_ns(), 12 * SimulatedRenderer::kCallNs);
  ASSERT_EQ(frames.passes_size(), 4);
  EXPECT_EQ(frames.passes(0).total_ns(), 15 * kMillisecond);
  EXPECT_EQ(frames.passes(0).per_frame_ns(), 7.5e6);
  EXPECT_EQ(frames.labels(0).fragments(), 400);
  EXPECT_EQ(frames.pipelines(0).pipeline(), SimulatedRenderer::KeyOf("lit"));
}

TEST(FrameOverview, FindsAFramesWorkHoweverLateItRuns) {
  const Trace trace = RenderFrames(10, [](SimulatedRenderer& game, int frame) {
    game.Submit();
    game.Label("scene", [&] { game.RenderPass("colour", "lit", (10 + frame) * kSecond); });
    game.Present();
  });
  const v1::Frames frames = Must(OverviewOfFrames(trace, RequestOfFrames(7, 1)));
  ASSERT_EQ(frames.labels_size(), 1);
  EXPECT_EQ(frames.passes(0).total_ns(), 17 * kSecond);
  EXPECT_EQ(frames.labels(0).draws(), 2);
}

TEST(FrameOverview, KeepsAHitchInACoarseChart) {
  const Trace trace = RenderWithOddFrame([](auto& game) { game.Compute(80 * kMillisecond); });
  const v1::FrameChart chart = Must(OverviewOfFrames(trace, RequestOfFrames(10, 0, 4))).chart();
  EXPECT_EQ(chart.first_frame(), 10);
  EXPECT_EQ(chart.frames_per_point(), 23);
  ASSERT_EQ(chart.max_ns_size(), 4);
  EXPECT_EQ(chart.max_ns(0), 5e6);
  EXPECT_EQ(chart.max_ns(1), 85e6);
  EXPECT_EQ(chart.gpu_busy_ns(3), 5e6);
}

TEST(FrameOverview, RefusesWhatTheReportLacks) {
  const Trace trace = TenGrowingFrames();
  EXPECT_TRUE(Fails(OverviewOfFrames(trace, RequestOfFrames(10, 0)), Code::kNotFound, "last is 9"));
  EXPECT_TRUE(Fails(OverviewOfFrames(trace, RequestOfFrames(0, 0, 4097)), Code::kInvalidArgument,
                    "4096 points"));
  v1::GetFramesRequest request = RequestOfFrames(9, UINT64_MAX);
  EXPECT_EQ(Must(OverviewOfFrames(trace, request)).statistics().count(), 1);
  request.set_series(1);
  EXPECT_TRUE(Fails(OverviewOfFrames(trace, request), Code::kNotFound, "no series 1"));
}

Texts HitchesOf(const Trace& trace) {
  const v1::Frames frames = Must(OverviewOfFrames(trace));
  EXPECT_EQ(Lines(trace, "frame_sum", {"stutters"}), Texts{std::to_string(frames.hitches_size())});
  Texts lines;
  for (const v1::Hitch& one : frames.hitches()) {
    lines.push_back(Format("{} {}", one.frame(), one.cause()));
  }
  return lines;
}

TEST(Hitches, NameWhatTheHostDid) {
  constexpr int64_t kNs = 80 * kMillisecond;
  const auto of = [](const std::function<void(SimulatedRenderer&)>& odd) {
    return Join(HitchesOf(RenderWithOddFrame(odd)), "|");
  };
  EXPECT_EQ(of({}), "");
  EXPECT_EQ(of([&](auto& game) { game.Compile("water", kNs); }),
            "50 compiling the pipeline 'water' (80.0 ms)");
  EXPECT_EQ(of([&](auto& game) { game.Compile("fog", kNs / 4), game.Compile("water", kNs); }),
            "50 compiling 'water' and 1 more pipeline (100 ms)");
  EXPECT_EQ(of([&](auto& game) { game.Call("vkCreateShaderModule", kNs); }),
            "50 compiling in vkCreateShaderModule (80.0 ms)");
  EXPECT_EQ(of([&](auto& game) { game.Call("vkAllocateMemory", kNs); }),
            "50 allocating memory in vkAllocateMemory (80.0 ms)");
  EXPECT_EQ(of([&](auto& game) { game.Compute(kNs), game.Call("vkCreateSwapchainKHR"); }),
            "50 making a new swap chain (80.0 ms)");
  EXPECT_EQ(of([&](auto& game) { game.Call("vkDeviceWaitIdle", kNs); }),
            "50 waiting for an idle GPU in vkDeviceWaitIdle (80.0 ms)");
  EXPECT_EQ(of([&](auto& game) { game.Call("vkAcquireNextImageKHR", kNs); }),
            "50 waiting for the display in vkAcquireNextImageKHR (80.0 ms, usually 10.0 µs)");
  EXPECT_EQ(of([&](auto& game) { game.Compute(kNs); }), "50 the CPU (81.0 ms, usually 1.00 ms)");
  EXPECT_EQ(of([&](auto& game) { game.Range("load level", kNs); }),
            "50 the CPU, in 'load level' (81.0 ms, usually 1.00 ms)");
  EXPECT_EQ(of([&](auto& game) { game.OsCall("read", kNs); }),
            "50 the CPU, in 'read' (81.0 ms, usually 1.00 ms)");
}

TEST(Hitches, NameWhatSamplesAndOtherThreadsShow) {
  TestReport report;
  SimulatedRenderer game(&report.writer());
  TestThread main(&report, 0, SimulatedRenderer::kPid);
  TestThread worker(&report, 0, SimulatedRenderer::kPid + 1);
  const uint32_t compilations = worker.Track(v1::TRACK_KIND_COMPILATION);
  const uint32_t water = report.Label(v1::SLICE_KIND_COMPILATION, "water");
  for (int frame = 0; frame < 100; ++frame) {
    const int64_t start_ns = game.now_ns();
    game.Compute((frame % 20 == 0 ? 80 : 5) * kMillisecond);
    const TimeWindow time = {start_ns, game.now_ns()};
    frame == 40 ? main.Preempted(time) : main.Running(time);
    if (frame == 20) main.Samples(time, {{"main", "game.py", 3}, {"find_path", "game.py", 9}});
    if (frame == 60) report.Add(compilations, water, time.start_ns, time.end_ns);
    // It goes on beside later frames, so nothing waits for it.
    if (frame == 80) report.Add(compilations, water, time.start_ns, time.end_ns + kSecond);
    game.Present();
  }
  EXPECT_EQ(HitchesOf(report.FinishAndLoad()),
            (Texts{"20 the CPU, in 'find_path' (80.0 ms, usually 5.00 ms)",
                   "40 waiting for a core (80.0 ms)", "60 compiling the pipeline 'water' (80.0 ms)",
                   "80 the CPU (80.0 ms, usually 5.00 ms)"}));
}

TEST(FrameOverview, JudgesThePaceWithoutTheWorkThatAHitchWaitsFor) {
  const Trace trace = RenderFrames(100, [](SimulatedRenderer& game, int frame) {
    game.WaitForFence(1);
    game.Compute(10 * kMillisecond);
    game.Submit();
    game.RenderPass("colour", "lit", (frame == 50 ? 2000 : 1) * kMillisecond);
    game.Present();
  });
  EXPECT_EQ(Must(OverviewOfFrames(trace)).statistics().verdict(),
            "CPU-bound. A usual frame takes 10.0 ms, and occupies the GPU for 1.00 ms and the CPU "
            "for 10.0 ms.");
  EXPECT_EQ(Lines(trace, "frame_sum", {"limit", "cpu_bound_percent"}), Texts{"CPU 98"});
}

TEST(FrameOverview, OpensOnTheProgramAtItsDisplaysRate) {
  std::string csv = "Application,ProcessID,FrameTime,GPUBusy,CPUBusy\n";
  for (int i = 0; i < 200; ++i) csv += "dwm.exe,2,7,1,1\n";
  for (int i = 0; i < 20; ++i) csv += Format("game.exe,1,{},2,0.5\n", i < 3 ? 1 : 16.667);
  const v1::Frames frames = Must(OverviewOfFrames(Must(ImportBytes(csv))));
  EXPECT_EQ(frames.series(1).process(), "dwm.exe");
  EXPECT_EQ(frames.statistics().verdict(),
            "Paced by the display or a limiter, at 60 frames a second. A usual frame takes "
            "16.7 ms, and occupies the GPU for 2.00 ms and the CPU for 500 µs.");
}

TEST(Hitches, NameThePassThatALaterFrameWaitsFor) {
  EXPECT_EQ(HitchesOf(RenderWithOddFrame(
                {}, [](auto& game) { game.RenderPass("shadows", "depth", 90 * kMillisecond); })),
            Texts{"52 a slow 'shadows' on the GPU (90.0 ms, usually 1.00 ms)"});
  const Trace trace =
      RenderWithOddFrame({}, [](auto& game) { game.Dispatch("bake", "", 90 * kMillisecond); });
  EXPECT_EQ(HitchesOf(trace), Texts{"52 extra GPU work in 'bake' (90.0 ms)"});
  EXPECT_EQ(Must(OverviewOfFrames(trace)).hitches(0).pipeline(), SimulatedRenderer::KeyOf("bake"));
}

TEST(Hitches, NameAPipelineThatIsSlowOnlyAtItsFirstUse) {
  const Trace trace = RenderFrames(100, [](SimulatedRenderer& game, int frame) {
    game.WaitForFence(1);
    game.Submit();
    game.RenderPass("colour", frame < 50 ? "lit" : "wet", (frame == 50 ? 90 : 5) * kMillisecond);
    game.Present();
  });
  EXPECT_EQ(HitchesOf(trace),
            Texts{"52 the first use of the pipeline 'wet' (90.0 ms, usually 5.00 ms)"});
}

TEST(Hitches, BetweenLabelsMayHaveLessProof) {
  const auto slow = [](auto& game) { game.RenderPass("shadows", "depth", 40 * kMillisecond); };
  const auto load = [](auto& game) { game.Range("load", 40 * kMillisecond); };
  const auto noise = [](auto& game) { game.Compute(200 * kMillisecond); };
  for (const std::string series : {"Label frame", "Submissions"}) {
    const size_t count = series == "Submissions" ? 0 : 1;
    EXPECT_EQ(HitchesOf(RenderWithOddFrame({}, slow, series)).size(), count);
    EXPECT_EQ(HitchesOf(RenderWithOddFrame(load, {}, series)).size(), count);
    EXPECT_EQ(HitchesOf(RenderWithOddFrame(noise, {}, series)), Texts());
  }
}

TEST(Hitches, AreNotStartUp) {
  const auto compile = [](auto& game) { game.Compile("water", 80 * kMillisecond); };
  EXPECT_EQ(HitchesOf(RenderWithOddFrame(compile, {}, "", 0)), Texts());
  EXPECT_EQ(HitchesOf(RenderWithOddFrame(compile, {}, "", 3)), Texts());
  EXPECT_EQ(HitchesOf(RenderWithOddFrame(compile, {}, "", 5)).size(), 1);
}

TEST(Hitches, NeedProofWithoutAWindow) {
  using Odd = std::function<void(SimulatedRenderer&)>;
  const auto count = [](const Odd& before, const Odd& after = {}) {
    return HitchesOf(RenderWithOddFrame(before, after, "Submissions")).size();
  };
  EXPECT_EQ(count([](auto& game) { game.Compile("water", 20 * kMillisecond); }), 1);
  EXPECT_EQ(count([](auto& game) { game.Compute(200 * kMillisecond); }), 0);
  EXPECT_EQ(count([](auto& game) { game.Compute(400 * kMillisecond); }), 1);
  EXPECT_EQ(count({}, [](auto& game) { game.Copy(900 * kMillisecond); }), 0);

  // Each batch allocates its buffer, and comes after two small uploads.
  const auto batches = [](SimulatedRenderer& game, int frame) {
    game.WaitIdle();
    if (frame % 3 == 2) game.Call("vkAllocateMemory", 300 * kMillisecond);
    game.Submit();
    frame % 3 == 2 ? game.Dispatch("solve", "", 400 * kMillisecond) : game.Copy(kMillisecond);
    game.EndFrame();
  };
  EXPECT_EQ(HitchesOf(RenderFrames(90, batches, "Submissions")), Texts());
}

TEST(Hitches, OfPresentMonAreTheGpusOrTheCpus) {
  std::string csv = "Application,ProcessID,FrameTime,GPUBusy,CPUBusy\n";
  for (int i = 0; i < 100; ++i) {
    csv += Format("game.exe,1,{},{},{}\n", i % 20 == 0 && i < 70 ? 50 : 10, i == 19 ? 49.5 : 9.5,
                  i == 0 || i == 40 ? 45 : 3);
  }
  EXPECT_EQ(HitchesOf(Must(ImportBytes(csv))),
            (Texts{"0 the CPU (45.0 ms, usually 3.00 ms)", "20 the GPU (49.5 ms, usually 9.50 ms)",
                   "40 the CPU (45.0 ms, usually 3.00 ms)",
                   "60 a wait in which neither the GPU nor the CPU worked"}));
}

TEST(FrameOverview, ReadsNsightGraphicsTables) {
  const v1::Frames times = Must(OverviewOfFrames(Must(ImportBytes("GPU frame time\t2\t4\t6\n"))));
  EXPECT_EQ(times.statistics().mean_ns(), 4 * kMillisecond);
  EXPECT_EQ(times.statistics().end_ns(), 0);
  EXPECT_EQ(times.statistics().limit(), v1::FRAME_LIMIT_UNSPECIFIED);
  EXPECT_EQ(times.chart().max_ns(2), 6e6);
  EXPECT_TRUE(Summarize(Must(ImportBytes("GPU frame time\t2\n"))).has_graphics());
  EXPECT_FALSE(Summarize(Must(ImportBytes("sm__throughput.avg\t2\n"))).has_graphics());

  const Trace trace =
      Must(ImportBytes("event_text\ttime_ms\ttime_ms\nscene\t5\t7\n        sky\t1\t2\n        "
                       "land\t3\t4\nui\t1\t1\n"));
  const v1::Frames markers = Must(OverviewOfFrames(trace, RequestOfFrames(1, 1)));
  EXPECT_EQ(markers.statistics().max_ns(), 8 * kMillisecond);
  ASSERT_EQ(markers.passes_size(), 3);
  EXPECT_EQ(markers.passes(0).name(), "scene/land");
  EXPECT_EQ(markers.passes(0).percent(), 50);
  EXPECT_EQ(markers.labels(0).name(), "scene");
  EXPECT_EQ(markers.labels(0).total_ns(), 7 * kMillisecond);
}

}  // namespace
}  // namespace warpline::server
