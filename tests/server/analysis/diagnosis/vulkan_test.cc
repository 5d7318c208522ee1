#include "common/text.h"
#include "server/analysis/diagnosis/diagnose.h"
#include "server/analysis/usage.h"
#include "tests/server/analysis/frames/rendered.h"
#include "tests/server/formats/imported.h"

namespace warpline::server {
namespace {

// No word of another API's gets past it.
v1::Diagnosis DiagnoseVulkan(const Trace& trace) {
  v1::Diagnosis diagnosis = Must(DiagnoseTrace(trace));
  const std::string all = diagnosis.SerializeAsString();
  for (const char* word : {"CUDA", "cuda", "NVTX", "nvtx", "kernel", "Kernel", "torch", "pinned"}) {
    EXPECT_EQ(all.find(word), all.npos) << word << " in " << diagnosis.DebugString();
  }
  return diagnosis;
}

Texts LeadingIdsOf(const v1::Diagnosis& diagnosis) {
  Texts ids;
  for (const v1::Finding& finding : diagnosis.findings()) ids.push_back(finding.id());
  return ids;
}

// `pace` ends each frame.
v1::Diagnosis DiagnoseLoop(int64_t cpu_ns, int64_t gpu_ns, const FrameBody& pace) {
  return DiagnoseVulkan(RenderFrames(100, [&](SimulatedRenderer& game, int frame) {
    game.WaitForFence(1);
    game.Compute(cpu_ns);
    game.Submit();
    game.RenderPass("colour", "lit", gpu_ns);
    pace(game, frame);
  }));
}

TEST(VulkanDiagnosis, NamesTheCostliestPassOfAGpuBoundProgram) {
  const v1::Diagnosis diagnosis = DiagnoseVulkan(RenderWithOddFrame({}));
  EXPECT_TRUE(diagnosis.verdict().starts_with("GPU-bound.")) << diagnosis.verdict();
  EXPECT_TRUE(Mentions(diagnosis.verdict(), "'colour', with 4.00 ms a frame (80% of"));
  EXPECT_EQ(LeadingIdsOf(diagnosis), Texts());
  EXPECT_EQ(diagnosis.steps().count(), 99);
  EXPECT_EQ(diagnosis.steps().median_ns(), 5 * kMillisecond);
  EXPECT_EQ(diagnosis.gpus(0).compute_ns(), diagnosis.window().length_ns());
}

TEST(VulkanDiagnosis, BlamesTheCpuAndNotTheFencesOfFramesInFlight) {
  const v1::Diagnosis diagnosis =
      DiagnoseLoop(10 * kMillisecond, 2 * kMillisecond, [](auto& game, int) { game.Present(); });
  EXPECT_TRUE(diagnosis.verdict().starts_with("CPU-bound.")) << diagnosis.verdict();
  ASSERT_EQ(LeadingIdsOf(diagnosis), Texts{"cpu_starved"});
  EXPECT_EQ(diagnosis.findings(0).alternatives_size(), 0);
  EXPECT_TRUE(Mentions(diagnosis.findings(0).advice(), "--sample cpu"));
}

TEST(VulkanDiagnosis, FindsAWaitForAnIdleQueueInEveryFrame) {
  const v1::Diagnosis diagnosis =
      DiagnoseLoop(4 * kMillisecond, 6 * kMillisecond, [](auto& game, int) {
        game.WaitIdle();
        game.Present();
      });
  EXPECT_TRUE(Mentions(diagnosis.verdict(), "take turns"));
  ASSERT_EQ(LeadingIdsOf(diagnosis), Texts{"sync_gap"});
  EXPECT_NEAR(diagnosis.findings(0).estimated_saving_percent(), 40, 2);
  EXPECT_TRUE(Mentions(diagnosis.findings(0).evidence(), "vkQueueWaitIdle"));
  EXPECT_TRUE(Mentions(diagnosis.findings(0).advice(), "frames in flight"));
}

TEST(VulkanDiagnosis, FindsAnAllocationInEveryFrame) {
  const v1::Diagnosis diagnosis = DiagnoseLoop(kMillisecond, 2 * kMillisecond, [](auto& game, int) {
    game.Call("vkAllocateMemory", 4 * kMillisecond);
    game.Present();
  });
  ASSERT_EQ(LeadingIdsOf(diagnosis), Texts{"alloc_in_loop"});
  EXPECT_TRUE(Mentions(diagnosis.findings(0).advice(), "large blocks"));
}

TEST(VulkanDiagnosis, FindsManySmallSubmissions) {
  const v1::Diagnosis diagnosis = DiagnoseLoop(0, kMicrosecond, [](auto& game, int) {
    for (int i = 0; i < 50; ++i) {
      game.Submit();
      game.Dispatch("step", "", kMicrosecond);
    }
    game.Present();
  });
  ASSERT_EQ(LeadingIdsOf(diagnosis), Texts{"launch_bound"});
  EXPECT_TRUE(Mentions(diagnosis.findings(0).advice(), "one vkQueueSubmit"));
}

TEST(VulkanDiagnosis, HoldsNoIdleTimeAgainstAPacedProgram) {
  constexpr int64_t kRefreshNs = kSecond / 60;
  const std::pair<FrameBody, const char*> paces[] = {
      {[&](auto& game, int frame) { game.WaitIdle(), game.Present((frame + 1) * kRefreshNs); },
       "at 60 frames a second"},
      {[](auto& game, int frame) { game.Present((frame + 1) * kSecond / 48); },
       "Paced by the display."},
      {[&](auto& game, int frame) {
         game.Compute((frame + 1) * kRefreshNs - game.now_ns());
         game.Present();
       },
       "or a limiter"},
      {[](auto& game, int) { game.OsCall("nanosleep", 20 * kMillisecond), game.Present(); },
       "a sleep of 20.0 ms"},
  };
  for (const auto& [pace, words] : paces) {
    const v1::Diagnosis diagnosis = DiagnoseLoop(2 * kMillisecond, 3 * kMillisecond, pace);
    EXPECT_TRUE(Mentions(diagnosis.verdict(), words));
    EXPECT_EQ(LeadingIdsOf(diagnosis), Texts()) << words;
  }
}

TEST(VulkanDiagnosis, JudgesASmallPartOfEachFrameByItself) {
  const Trace trace = RenderFrames(50, [](SimulatedRenderer& game, int) {
    game.Range("input", kMillisecond);
    game.Range("simulate", 9 * kMillisecond);
    game.Submit();
    game.RenderPass("colour", "lit", kMillisecond);
    game.Present();
  });
  const auto verdict_of = [&](const char* range) {
    v1::DiagnoseRequest request;
    request.set_range(range);
    return Must(DiagnoseTrace(trace, request)).verdict();
  };
  EXPECT_TRUE(Mentions(verdict_of("input"), "% of 'input'"));
  EXPECT_TRUE(Mentions(verdict_of("simulate"), "CPU-bound"));
}

TEST(FrameHitch, NamesThePipelineAndSavesTheTimeBeyondTheUsual) {
  const v1::Diagnosis diagnosis = DiagnoseVulkan(
      RenderWithOddFrame([](auto& game) { game.Compile("water", 80 * kMillisecond); }));
  ASSERT_EQ(LeadingIdsOf(diagnosis), Texts{"frame_hitch"});
  const v1::Finding& finding = diagnosis.findings(0);
  EXPECT_EQ(finding.title(), "1 of 99 frames hitches, from compiling the pipeline 'water'");
  EXPECT_EQ(finding.evidence(),
            "Frame 50 took 85.0 ms instead of 5.00 ms, from compiling the pipeline 'water' (80.0 "
            "ms).");
  EXPECT_EQ(finding.estimated_saving_ns(), 80 * kMillisecond);
  EXPECT_NEAR(finding.estimated_saving_percent(), 14, 0.5);
  EXPECT_EQ(finding.names(0), "water");
  EXPECT_TRUE(Mentions(finding.advice(), "VkPipelineCache"));
  EXPECT_EQ(TitleOfFinding(finding.id()), "Some frames hitch");
}

TEST(FrameHitch, IsNotToldAgainByAnotherRule) {
  const v1::Diagnosis diagnosis = DiagnoseVulkan(RenderWithOddFrame([](auto& game) {
    for (int i = 0; i < 5; ++i) game.Call("vkAllocateMemory", 20 * kMillisecond);
    game.Range("load level", 300 * kMillisecond);
  }));
  ASSERT_EQ(LeadingIdsOf(diagnosis), Texts{"frame_hitch"});
  EXPECT_TRUE(Mentions(diagnosis.findings(0).advice(), "Take 'load level' off the thread"));
}

TEST(FrameHitch, IsLeftOutIfItIsSlightAndHasNoSureCause) {
  const auto ids = [](const std::function<void(SimulatedRenderer&)>& odd) {
    return LeadingIdsOf(DiagnoseVulkan(RenderWithOddFrame(odd)));
  };
  EXPECT_EQ(ids([](auto& game) { game.Compute(8 * kMillisecond); }), Texts());
  EXPECT_EQ(ids([](auto& game) { game.Compile("fog", 8 * kMillisecond); }), Texts{"frame_hitch"});
}

TEST(FrameHitch, IsFoundInPresentMonsCapture) {
  std::string csv = "Application,ProcessID,FrameTime,GPUBusy,CPUBusy\n";
  for (int i = 0; i < 200; ++i) csv += "dwm.exe,2,7,1,1\n";
  for (int i = 0; i < 100; ++i) csv += i == 40 ? "a.exe,1,90,9.5,85\n" : "a.exe,1,10,9.5,3\n";
  const Trace trace = Must(ImportBytes(csv));
  const v1::Diagnosis diagnosis = Must(DiagnoseTrace(trace));
  EXPECT_TRUE(diagnosis.verdict().starts_with("GPU-bound.")) << diagnosis.verdict();
  ASSERT_EQ(LeadingIdsOf(diagnosis), Texts{"frame_hitch"});
  EXPECT_EQ(diagnosis.findings(0).title(), "1 of 100 frames hitches, from the CPU");
  EXPECT_EQ(diagnosis.findings(0).estimated_saving_ns(), 80 * kMillisecond);

  v1::DiagnoseRequest request;
  request.set_range("load");
  EXPECT_TRUE(Fails(DiagnoseTrace(trace, request), Code::kFailedPrecondition, "no range"));
}

}  // namespace
}  // namespace warpline::server
