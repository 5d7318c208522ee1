#include "server/analysis/diagnosis/diagnose.h"

#include <functional>

#include "common/text.h"
#include "tests/support/simulated_program.h"

namespace warpline::server {
namespace {

constexpr auto kUp = v1::COPY_DIRECTION_HOST_TO_DEVICE;
constexpr auto kDown = v1::COPY_DIRECTION_DEVICE_TO_HOST;
constexpr int64_t kBatchBytes = 50'000'000;

using StepBody = std::function<void(SimulatedProgram& program, int step)>;

struct Simulation {
  v1::Diagnosis diagnosis;
  int64_t took_ns;
};

// No range marks the steps.
Simulation Simulate(const StepBody& body, int steps = 50, const v1::Gpu& gpu = {},
                    const std::string& range = "") {
  SimulatedProgram program(gpu);
  program.Allocate(200 * kMillisecond);
  const int64_t start_ns = program.now_ns();
  for (int step = 0; step < steps; ++step) body(program, step);
  const int64_t took_ns = program.gpu_done_ns() - start_ns;
  v1::DiagnoseRequest request;
  request.set_range(range);
  return {Must(DiagnoseTrace(program.Finish(), request)), took_ns};
}

// "first(alternative) second"
std::string IdsOf(const v1::Diagnosis& diagnosis) {
  std::vector<std::string> ids;
  for (const v1::Finding& finding : diagnosis.findings()) {
    ids.push_back(finding.id());
    for (const v1::Finding& other : finding.alternatives()) ids.back() += "(" + other.id() + ")";
  }
  return Join(ids, " ");
}

void ExpectSaving(const Simulation& slow, const Simulation& cured) {
  ASSERT_FALSE(slow.diagnosis.findings().empty());
  const auto saved_ns = static_cast<double>(slow.took_ns - cured.took_ns);
  EXPECT_NEAR(slow.diagnosis.findings(0).estimated_saving_ns(), saved_ns, 0.06 * saved_ns);
}

StepBody PrepareAndLaunch(int64_t host_ns, int64_t kernel_ns, bool sync) {
  return [=](SimulatedProgram& program, int) {
    program.Compute(host_ns);
    program.Launch("k", kernel_ns);
    if (sync) program.Synchronize();
  };
}

TEST(Diagnose, ASyncCostsWhatTheHostCouldHaveHidden) {
  for (const int64_t host_ns : {300 * kMicrosecond, kMillisecond, 3 * kMillisecond}) {
    const Simulation slow = Simulate(PrepareAndLaunch(host_ns, 2 * kMillisecond, true));
    EXPECT_EQ(IdsOf(slow.diagnosis), "sync_gap(cpu_starved)") << host_ns;
    ExpectSaving(slow, Simulate(PrepareAndLaunch(host_ns, 2 * kMillisecond, false)));
  }
}

TEST(Diagnose, HostWorkLeadsWhenDroppingTheSyncWouldWinLittleOfIt) {
  const Simulation slow = Simulate(PrepareAndLaunch(10 * kMillisecond, kMillisecond, true));
  EXPECT_EQ(IdsOf(slow.diagnosis), "cpu_starved(sync_gap)");
  ExpectSaving(slow, Simulate(PrepareAndLaunch(0, kMillisecond, true)));
}

TEST(Diagnose, ASyncThatCostsNothingIsNoFinding) {
  const v1::Diagnosis diagnosis = Simulate(PrepareAndLaunch(0, kMillisecond, true)).diagnosis;
  EXPECT_EQ(IdsOf(diagnosis), "");
  EXPECT_TRUE(Mentions(diagnosis.verdict(), "look at the longest kernels"));
}

TEST(Diagnose, StartUpIsReportedAndNotRanked) {
  const v1::Diagnosis diagnosis = Simulate(PrepareAndLaunch(0, kMillisecond, false)).diagnosis;
  EXPECT_EQ(IdsOf(diagnosis), "");
  EXPECT_EQ(diagnosis.start_up().length_ns(), 201 * kMillisecond);
  EXPECT_EQ(diagnosis.start_up().before_gpu_ns(), kMillisecond);
  EXPECT_EQ(diagnosis.start_up().calls(0).name(), "cudaMalloc");
  EXPECT_EQ(diagnosis.start_up().calls(0).total_ns(), 200 * kMillisecond);
}

TEST(Diagnose, SeparateCausesAreSeparateFindings) {
  const auto body = [](SimulatedProgram& program, int) {
    program.Allocate(kMillisecond);
    program.Compute(3 * kMillisecond);
    program.Launch("k", 10 * kMicrosecond);
  };
  const v1::Diagnosis diagnosis = Simulate(body).diagnosis;
  ASSERT_EQ(IdsOf(diagnosis), "cpu_starved alloc_in_loop");
  EXPECT_NEAR(diagnosis.findings(0).estimated_saving_percent(), 75, 2);
  EXPECT_NEAR(diagnosis.findings(1).estimated_saving_percent(), 25, 2);
}

StepBody UploadAndLaunch(v1::MemoryKind memory, int64_t kernel_ns, int streams = 1) {
  return [=](SimulatedProgram& program, int step) {
    program.Copy(kUp, memory, kBatchBytes, step % streams);
    program.Launch("k", kernel_ns, step % streams);
    program.Copy(kDown, memory, kBatchBytes, step % streams);
  };
}

TEST(Diagnose, TransferBoundLeadsOnlyIfOverlapWouldNotHideTheCopies) {
  constexpr auto kPinned = v1::MEMORY_KIND_PINNED;
  EXPECT_EQ(IdsOf(Simulate(UploadAndLaunch(kPinned, 800 * kMicrosecond)).diagnosis),
            "transfer_bound(no_overlap)");
  const Simulation slow = Simulate(UploadAndLaunch(kPinned, 1200 * kMicrosecond));
  const Simulation cured = Simulate(UploadAndLaunch(kPinned, 1200 * kMicrosecond, 3));
  EXPECT_EQ(IdsOf(slow.diagnosis), "no_overlap");
  EXPECT_EQ(IdsOf(cured.diagnosis), "");
  ExpectSaving(slow, cured);
}

TEST(Diagnose, SaysWhereThePinnedBandwidthComesFrom) {
  const auto evidence = [](const StepBody& body, const v1::Gpu& gpu) {
    const v1::Diagnosis diagnosis = Simulate(body, 10, gpu).diagnosis;
    return diagnosis.findings().empty() ? "" : diagnosis.findings(0).evidence();
  };
  const StepBody pageable = UploadAndLaunch(v1::MEMORY_KIND_PAGEABLE, 10 * kMillisecond);
  v1::Gpu gpu;
  EXPECT_TRUE(Mentions(evidence(pageable, gpu), "25.2 GB/s (assumed for an unknown GPU"));
  gpu.set_name("Tesla V100-SXM2-16GB");
  EXPECT_TRUE(Mentions(evidence(pageable, gpu), "12.6 GB/s (from a table by GPU model, PCIe 3"));
  gpu.set_pcie_generation(5);
  gpu.set_pcie_lanes(8);
  EXPECT_TRUE(Mentions(evidence(pageable, gpu), "25.2 GB/s (from the recorded link, PCIe 5 x8"));
  const StepBody mixed = [&](SimulatedProgram& program, int step) {
    if (step == 0) program.Copy(kUp, v1::MEMORY_KIND_PINNED, 10 * kBatchBytes);
    pageable(program, step);
  };
  EXPECT_TRUE(Mentions(evidence(mixed, gpu), "50.0 GB/s (measured on this report's own"));
}

StepBody StallEvery(int period) {
  return [=](SimulatedProgram& program, int step) {
    if (step % period == period - 1) {
      program.InRange("checkpoint", [&] { program.Compute(40 * kMillisecond); });
    }
    PrepareAndLaunch(0, kMillisecond, true)(program, step);
  };
}

TEST(Diagnose, ARareStallIsNamedAndAFrequentOneIsTheHostsWork) {
  const Simulation rare = Simulate(StallEvery(20));
  ExpectSaving(rare, Simulate(StallEvery(1000)));
  ASSERT_TRUE(IdsOf(rare.diagnosis).starts_with("intermittent_stall("));
  const v1::Finding& finding = rare.diagnosis.findings(0);
  EXPECT_TRUE(Mentions(finding.evidence(), "Steps 20 and 40 "));
  EXPECT_TRUE(Mentions(finding.evidence(), "mostly in 'checkpoint'"));
  EXPECT_EQ(finding.time_ranges_size(), 2);
  EXPECT_TRUE(IdsOf(Simulate(StallEvery(3)).diagnosis).starts_with("cpu_starved"));
}

TEST(Diagnose, FollowsAHandOverBetweenThreads) {
  const auto body = [](bool sync) -> StepBody {
    return [=](SimulatedProgram& program, int) {
      program.Compute(kMillisecond);
      program.Launch("forward", kMillisecond);
      program.SwitchToThread(2);
      program.Launch("backward", kMillisecond);
      program.SwitchToThread(1);
      if (sync) program.Synchronize();
    };
  };
  ExpectSaving(Simulate(body(true)), Simulate(body(false)));
}

TEST(Diagnose, AFullQueueIsNotSlowLaunching) {
  const auto body = [](int streams) -> StepBody {
    return [=](SimulatedProgram& program, int) {
      program.Copy(kUp, v1::MEMORY_KIND_PINNED, kBatchBytes, streams - 1);
      program.WaitForStream(0, streams - 1);
      for (int i = 0; i < 100; ++i) program.Launch("k", 100 * kMicrosecond);
    };
  };
  const Simulation slow = Simulate(body(1), 200);
  EXPECT_EQ(IdsOf(slow.diagnosis), "no_overlap");
  ExpectSaving(slow, Simulate(body(2), 200));
}

TEST(Diagnose, KeepsAWaitBetweenStreamsThatTheSyncWasHiding) {
  // Without the sync, the two streams still take turns.
  const auto body = [](bool sync) -> StepBody {
    return [=](SimulatedProgram& program, int) {
      program.Compute(4 * kMillisecond);
      program.WaitForStream(0, 1);
      program.Launch("k", 3 * kMillisecond, 0);
      program.WaitForStream(1, 0);
      program.Launch("ncclAllReduce", 2 * kMillisecond, 1);
      if (sync) program.Synchronize();
    };
  };
  const Simulation slow = Simulate(body(true));
  ExpectSaving(slow, Simulate(body(false)));
  const v1::GpuTime& time = slow.diagnosis.gpus(0);
  EXPECT_EQ(3 * time.communication_ns(), 2 * time.compute_ns());
  EXPECT_TRUE(Mentions(slow.diagnosis.verdict(), "only communicates for 22%"));
}

TEST(Diagnose, NamesHostWorkByRangeThenOperatorThenStep) {
  const auto body = [](SimulatedProgram& program, int step) {
    program.InRange(Format("step {}", step), [&] {
      program.InRange("decode", [&] { program.Compute(3 * kMillisecond); });
      const auto inner = [&] { program.Compute(kMillisecond); };
      const auto outer = [&] {
        inner();
        program.InRange("aten::cat", inner, v1::SLICE_KIND_OPERATOR);
      };
      program.InRange("aten::stack", outer, v1::SLICE_KIND_OPERATOR);
      program.Compute(kMillisecond);
      program.Launch("k", kMicrosecond);
    });
  };
  const v1::Diagnosis diagnosis = Simulate(body, 10).diagnosis;
  std::vector<std::string> shares;
  for (const v1::IdleShare& share : diagnosis.gpus(0).idle()) {
    shares.push_back(Format("{} {} {}", v1::IdleCause_Name(share.cause()), share.name(),
                            (share.idle_ns() + kMillisecond / 2) / kMillisecond));
  }
  EXPECT_EQ(shares, (Texts{"IDLE_CAUSE_COMPUTING decode 30", "IDLE_CAUSE_COMPUTING aten::stack 20",
                           "IDLE_CAUSE_COMPUTING step # 10", "IDLE_CAUSE_LAUNCHING  0"}));
}

TEST(Diagnose, ARangeIsJudgedApartFromTheRest) {
  const auto body = [](SimulatedProgram& program, int) {
    program.InRange("train", [&] { PrepareAndLaunch(0, 50 * kMillisecond, true)(program, 0); });
    program.InRange("sample", [&] {
      for (int i = 0; i < 100; ++i) program.Launch("tiny", kMicrosecond);
    });
  };
  EXPECT_EQ(IdsOf(Simulate(body, 10).diagnosis), "");
  EXPECT_EQ(IdsOf(Simulate(body, 10, {}, "train").diagnosis), "");
  const v1::Diagnosis sample = Simulate(body, 10, {}, "sample").diagnosis;
  EXPECT_EQ(IdsOf(sample), "launch_bound");
  EXPECT_NEAR(sample.window().length_ns(), 5 * kMillisecond, 100 * kMicrosecond);
  EXPECT_EQ(sample.steps().count(), 10U);
}

TEST(Diagnose, AThreadWithAStreamOfItsOwnDoesNotHideTheMainThreadsWork) {
  const auto body = [](SimulatedProgram& program, int) {
    program.InRange("load", [&] {
      program.SwitchToThread(2);
      for (int i = 0; i < 40; ++i) {
        program.Compute(150 * kMicrosecond);
        program.Launch("heartbeat", kMicrosecond, 9);
      }
      program.SwitchToThread(1);
    });
    program.Launch("k", 2 * kMillisecond);
  };
  const v1::Diagnosis diagnosis = Simulate(body).diagnosis;
  ASSERT_EQ(IdsOf(diagnosis), "cpu_starved");
  EXPECT_EQ(diagnosis.findings(0).names(0), "load");
  EXPECT_NEAR(diagnosis.findings(0).estimated_saving_percent(), 67, 3);
}

TEST(Diagnose, FollowsTheLoopThatTakesTheTimeAndTellsOfWhatComesAfter) {
  const auto body = [](SimulatedProgram& program, int step) {
    for (int i = 0; step == 0 && i < 3000; ++i) program.Launch("fill", kMicrosecond);
    PrepareAndLaunch(10 * kMillisecond, kMillisecond, false)(program, step);
    if (step < 49) return;
    program.InRange("validate", [&] { program.Compute(300 * kMillisecond); });
    program.Launch("score", kMillisecond);
  };
  const v1::Diagnosis diagnosis = Simulate(body).diagnosis;
  EXPECT_EQ(IdsOf(diagnosis), "cpu_starved");
  EXPECT_EQ(diagnosis.steps().count(), 50U);
  EXPECT_TRUE(Mentions(diagnosis.notes(0), "An earlier loop of 15.0 ms"));
  EXPECT_TRUE(Mentions(diagnosis.verdict(), "idle for 299 ms of it, mostly in 'validate'"));
}

TEST(Diagnose, AnEarlyCheckpointIsAStallAndNotWarmUp) {
  const auto body = [](SimulatedProgram& program, int step) {
    if (step == 8) {
      program.Launch("gather", kMicrosecond);
      program.Compute(80 * kMillisecond);
    }
    for (int i = 0; i < 20; ++i) program.Launch(Format("k{}", i), 50 * kMicrosecond);
    program.Synchronize();
  };
  const v1::Diagnosis diagnosis = Simulate(body).diagnosis;
  EXPECT_EQ(diagnosis.steps().warm_up_count(), 0U);
  EXPECT_TRUE(IdsOf(diagnosis).starts_with("intermittent_stall"));
}

TEST(Diagnose, ARangeThatLaunchesNothingIsStillACause) {
  const auto body = [](SimulatedProgram& program, int) {
    program.InRange("load", [&] { program.Compute(5 * kMillisecond); });
    program.Launch("k", kMillisecond);
  };
  EXPECT_EQ(IdsOf(Simulate(body, 20, {}, "load").diagnosis), "cpu_starved");
}

TEST(Diagnose, JudgesTheGpuThatWaitsMostOfThoseThatDoMuch) {
  TestReport report;
  const uint32_t waiting_rank = report.AddStream("GPU-a");
  const uint32_t straggler = report.AddStream("GPU-b");
  const uint32_t sidecar = report.AddStream("GPU-c");
  for (int64_t at = 0; at < 10'000; at += 1000) {
    report.Add(waiting_rank, report.Kernel("k"), at, at + 410);
    report.Add(waiting_rank, report.Kernel("ncclAllReduce"), at + 410, at + 1000);
    report.Add(straggler, report.Kernel("k"), at + 500, at + 900);
    // No collective matches, so only idle time tells who waits.
    report.Add(straggler, report.Kernel("ncclAllGather"), at + 900, at + 1000);
    report.Add(sidecar, report.Kernel("probe"), at, at + 5);
  }
  const Trace trace = report.FinishAndLoad();
  EXPECT_EQ(Must(DiagnoseTrace(trace)).judged_gpu(), 1U);
  EXPECT_TRUE(Mentions(Must(DiagnoseTrace(trace)).verdict(), "GPU 1 computes"));
  EXPECT_TRUE(Mentions(Must(DiagnoseTrace(trace)).verdict(), "lacks the calls"));
  v1::DiagnoseRequest request;
  request.set_gpu("GPU-c");
  EXPECT_EQ(Must(DiagnoseTrace(trace, request)).judged_gpu(), 2U);
}

TEST(Diagnose, RecordingsGetTheSameFindingsWithoutTheirRanges) {
  for (const char* name :
       {"pageable", "sync_each_step", "tiny_kernels", "one_stream", "malloc_in_loop", "slow_loader",
        "rare_stall", "decode", "three_streams", "no_sync", "torch_problems/item_in_loop",
        "torch_problems/unpinned_batch", "torch_problems/slow_loader",
        "torch_problems/small_operators"}) {
    Trace trace = Must(LoadTrace(FixturePath(Format("{}.wlr", name))));
    const auto first_id = [&] {
      const std::string ids = IdsOf(Must(DiagnoseTrace(trace)));
      return ids.substr(0, ids.find_first_of("( "));
    };
    const std::string with_ranges = first_id();
    for (Track& track : trace.tracks) {
      if (track.description.kind() == v1::TRACK_KIND_NVTX) track.slices.clear();
    }
    EXPECT_EQ(first_id(), with_ranges) << name;
  }
}

}  // namespace
}  // namespace warpline::server
