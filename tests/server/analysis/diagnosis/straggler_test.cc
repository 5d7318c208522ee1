#include <functional>

#include "server/analysis/diagnosis/diagnose.h"
#include "tests/support/simulated_job.h"

namespace warpline::server {
namespace {

constexpr int kJobSteps = 40;

// What a rank does in a step before the collective.
struct RankStep {
  int64_t load_ns = 20 * kMicrosecond;
  int64_t pause_ns = 0;
  int64_t gemm_ns = 6 * kMillisecond;
  int64_t attention_ns = 4 * kMillisecond;
};
using JobPlan = std::function<RankStep(int rank, int step)>;

RankStep Balanced(int /*rank*/, int /*step*/) { return {}; }

// Returns how long it took.
int64_t TrainJob(SimulatedJob* job, const JobPlan& plan) {
  for (int step = 0; step < kJobSteps; ++step) {
    for (int rank = 0; rank < job->size(); ++rank) {
      const RankStep own = plan(rank, step);
      job->Host(rank, "load", own.load_ns);
      if (own.pause_ns > 0) job->Host(rank, "gc", own.pause_ns);
      job->Kernel(rank, "gemm", own.gemm_ns);
      job->Kernel(rank, "attention", own.attention_ns);
    }
    job->Run({});
    job->EndStep();
  }
  return job->now_ns() - SimulatedJob::kStartNs;
}

v1::Diagnosis DiagnoseJob(SimulatedJob* job, const char* gpu = "") {
  v1::DiagnoseRequest request;
  request.set_gpu(gpu);
  return Must(DiagnoseTrace(job->Finish(), request));
}

// The only finding, whose saving must be what the job wins when it is balanced.
v1::Finding StragglerOf(
    SimulatedJob* job, const JobPlan& plan, const std::function<void()>& then = [] {}) {
  SimulatedJob cured(job->size());
  const auto saved_ns = static_cast<double>(TrainJob(job, plan) - TrainJob(&cured, Balanced));
  then();
  const v1::Diagnosis diagnosis = DiagnoseJob(job);
  EXPECT_EQ(diagnosis.findings_size(), 1) << diagnosis.DebugString();
  v1::Finding finding = diagnosis.findings().empty() ? v1::Finding() : diagnosis.findings(0);
  EXPECT_EQ(finding.id(), "straggler");
  EXPECT_NEAR(finding.estimated_saving_ns(), saved_ns, 0.08 * saved_ns);
  return finding;
}

RankStep SlowLoaderOnTwo(int rank, int /*step*/) {
  return rank == 2 ? RankStep{.load_ns = 4 * kMillisecond} : RankStep{};
}

RankStep SlowGpuOnOne(int rank, int /*step*/) {
  return rank == 1 ? RankStep{.gemm_ns = 7200 * kMicrosecond, .attention_ns = 4800 * kMicrosecond}
                   : RankStep{};
}

TEST(Straggler, NamesTheRankAndItsHostsRangeOnClocksThatAreOff) {
  SimulatedJob job(4);
  // It seems to come first.
  job.ranks[2] = {-30 * kMillisecond, 1e-4, std::nullopt};
  const v1::Finding finding = StragglerOf(&job, SlowLoaderOnTwo);
  EXPECT_EQ(finding.title(), "Rank 2 on node2 keeps the others waiting, mostly in 'load'");
  EXPECT_TRUE(Mentions(finding.evidence(), "came last to 40 of its 40 collectives"));
  EXPECT_NEAR(finding.figures().at("late_ns"), 4e6, 2e5);
  EXPECT_FALSE(finding.time_ranges().empty());
  // As an alternative, since it is the only finding.
  EXPECT_TRUE(Mentions(finding.DebugString(), "cpu_starved"));
}

TEST(Straggler, IsAllThatAWaitingRankIsBlamedFor) {
  SimulatedJob job(4);
  TrainJob(&job, SlowLoaderOnTwo);
  const v1::Diagnosis diagnosis = DiagnoseJob(&job, "node0:0");
  EXPECT_EQ(diagnosis.gpus(static_cast<int>(diagnosis.judged_gpu())).gpu().host(), "node0");
  ASSERT_EQ(diagnosis.findings_size(), 1);
  EXPECT_EQ(diagnosis.findings(0).figures().at("rank"), 2);
  EXPECT_EQ(diagnosis.findings(0).alternatives_size(), 0);
  ASSERT_EQ(diagnosis.ranks_size(), 4);
  EXPECT_NEAR(diagnosis.ranks(0).waiting_ns(), kJobSteps * 4e6, 5e6);
  EXPECT_EQ(diagnosis.ranks(2).waiting_ns(), 0);
}

TEST(Straggler, NamesASlowerKernel) {
  SimulatedJob job(2);
  const v1::Finding finding = StragglerOf(&job, [](int rank, int) {
    return rank == 0 ? RankStep{.attention_ns = 7 * kMillisecond} : RankStep{};
  });
  EXPECT_EQ(finding.title(),
            "Rank 0 on node0 keeps the others waiting, mostly in the kernel 'attention'");
}

TEST(Straggler, TellsASlowerGpuAndAThrottledOne) {
  SimulatedJob slow(4);
  EXPECT_TRUE(Mentions(StragglerOf(&slow, SlowGpuOnOne).title(),
                       "node1 keeps the others waiting: its kernels take 20% longer"));

  SimulatedJob hot(4);
  const v1::Finding finding = StragglerOf(&hot, SlowGpuOnOne, [&] {
    for (int rank = 0; rank < 4; ++rank) {
      hot.Read(rank, "throttle_thermal", rank == 1 ? 100 : 0);
      hot.Read(rank, "sm_clock", rank == 1 ? 1.65e9 : 1.98e9);
    }
  });
  EXPECT_TRUE(Mentions(finding.title(), "its GPU is throttled"));
  EXPECT_TRUE(Mentions(finding.evidence(),
                       "throttled by heat for 100% of the time, with its SM clock at 1,650 MHz. A "
                       "usual rank's was at 1,980 MHz."));
}

TEST(Straggler, MayRotate) {
  SimulatedJob job(8);
  const v1::Finding finding = StragglerOf(&job, [](int rank, int step) {
    return rank == step % 8 ? RankStep{.pause_ns = 3 * kMillisecond} : RankStep{};
  });
  EXPECT_EQ(finding.title(), "Ranks take turns to keep the others waiting, mostly in 'gc'");
  EXPECT_EQ(finding.figures().at("late_rank_count"), 8);
}

TEST(Straggler, MayBeLateInAFewSteps) {
  SimulatedJob job(4);
  const v1::Finding finding = StragglerOf(&job, [](int rank, int step) {
    return rank == 3 && step % 10 == 9 ? RankStep{.pause_ns = 30 * kMillisecond} : RankStep{};
  });
  EXPECT_TRUE(Mentions(finding.title(), "Rank 3 on node3"));
  EXPECT_TRUE(Mentions(finding.evidence(), "in 4 of 40 steps"));
}

TEST(Straggler, MayBeHalfOfTheRanks) {
  SimulatedJob job(4);
  const v1::Finding finding =
      StragglerOf(&job, [](int rank, int step) { return SlowLoaderOnTwo(rank & 2, step); });
  EXPECT_TRUE(Mentions(finding.title(), "Rank 2 on node2 and rank 3 on node3 keep the others"));
}

// Its peer waits for it in every layer, and is then as late as it for the other pair.
TEST(Straggler, IsNotConfusedWithThoseThatItDelays) {
  SimulatedJob job(4);
  for (int step = 0; step < kJobSteps; ++step) {
    for (int layer = 0; layer < 4; ++layer) {
      for (int rank = 0; rank < 4; ++rank)
        job.Kernel(rank, "gemm", (rank == 3 ? 3 : 2) * kMillisecond);
      job.Run({.ranks = {0, 1}});
      job.Run({.ranks = {2, 3}});
    }
    job.Run({.ranks = {0, 2}, .stream = 1});
    job.Run({.ranks = {1, 3}, .stream = 1});
    job.EndStep();
  }
  const v1::Diagnosis diagnosis = DiagnoseJob(&job);
  ASSERT_EQ(diagnosis.findings_size(), 1);
  EXPECT_TRUE(Mentions(diagnosis.findings(0).title(), "Rank 3 on node3 keeps"));
  EXPECT_NEAR(diagnosis.findings(0).estimated_saving_ns(), kJobSteps * 4e6, 8e6);
}

TEST(Straggler, CostsOnlyWhatComputationDoesNotHide) {
  SimulatedJob job(4);
  for (int step = 0; step < kJobSteps; ++step) {
    job.Host(1, "load", 3 * kMillisecond);
    for (int bucket = 0; bucket < 5; ++bucket) {
      for (int rank = 0; rank < 4; ++rank) job.Kernel(rank, "backward", 4 * kMillisecond);
      job.Run({.stream = 1});
    }
    job.EndStep();
  }
  // Each of the five buckets waits 3 ms.
  const v1::Diagnosis diagnosis = DiagnoseJob(&job);
  ASSERT_EQ(diagnosis.findings_size(), 1);
  EXPECT_NEAR(diagnosis.findings(0).estimated_saving_ns(), kJobSteps * 3e6, 6e6);
}

TEST(Straggler, IsNotFoundInJitter) {
  for (const int size : {2, 3, 8, 32}) {
    for (const double jitter : {0.0, 0.02, 0.08}) {
      SimulatedJob job(size, size);
      job.jitter = jitter;
      TrainJob(&job, Balanced);
      const v1::Diagnosis diagnosis = DiagnoseJob(&job);
      EXPECT_EQ(diagnosis.ranks_size(), size);
      EXPECT_EQ(diagnosis.findings_size(), 0)
          << size << " ranks, " << jitter << ": " << diagnosis.verdict();
    }
  }
}

TEST(Straggler, IsNotFoundAtTheEdgesOfAnAttachedRecording) {
  SimulatedJob job(4);
  job.origin.set_attached(true);
  for (int rank = 0; rank < 4; ++rank) {
    const int64_t start_ns = SimulatedJob::kStartNs + 17 * kMillisecond * rank;
    job.ranks[rank].recorded = {start_ns, start_ns + 200 * kMillisecond};
  }
  TrainJob(&job, Balanced);
  const v1::Diagnosis diagnosis = DiagnoseJob(&job);
  EXPECT_EQ(diagnosis.findings_size(), 0) << diagnosis.verdict();
  EXPECT_FALSE(diagnosis.has_start_up());
}

// The attach itself holds the program up, and the detach may.
TEST(MidProgram, JudgesNeitherEdgeUnlessItsTriggerIsThere) {
  for (const int stalled : {0, 1, 11}) {
    for (const bool triggered : {false, true}) {
      SimulatedJob job(1);
      job.origin.set_attached(true);
      for (int step = 0; step < 12; ++step) {
        const int64_t start_ns = job.now_ns();
        job.Kernel(0, "gemm", kMillisecond);
        if (step == stalled) job.Host(0, "gc", 30 * kMillisecond);
        job.Kernel(0, "attention", kMillisecond);
        job.EndStep();
        if (step != stalled || !triggered) continue;
        job.origin.mutable_trigger()->set_start_ns(start_ns);
        job.origin.mutable_trigger()->set_end_ns(job.now_ns());
      }
      const v1::Diagnosis diagnosis = DiagnoseJob(&job);
      EXPECT_EQ(diagnosis.findings_size(), triggered || stalled == 1 ? 1 : 0) << stalled;
      EXPECT_EQ(diagnosis.steps().warm_up_count(), 0);
      EXPECT_FALSE(diagnosis.has_afterwards());
    }
  }
}

}  // namespace
}  // namespace warpline::server
