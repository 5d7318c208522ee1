#include <cmath>

#include "server/analysis/collectives/clock_offsets.h"
#include "server/analysis/collectives/collectives.h"
#include "tests/server/analysis/stats/scene.h"
#include "tests/support/simulated_job.h"

namespace warpline::server {
namespace {

// The ranks of each matched collective, such as "0 1", and how often they occur. The unmatched
// kernels count under "none".
using Memberships = std::map<std::string, int>;

// Fails if two kernels are joined that ended apart in the job's true time.
Memberships MembershipsOf(SimulatedJob* job, int64_t most_skew_ns = 5 * kMicrosecond) {
  const Trace trace = job->Finish();
  const Collectives all = FindCollectives(trace);
  std::vector<Texts> members(all.matched.size());
  std::map<uint32_t, double> ends_ns;
  double skew_ns = 0;
  Memberships counts;
  for (const CollectiveKernel& kernel : all.kernels) {
    if (all.MatchOf(kernel) == nullptr) {
      ++counts["none"];
      continue;
    }
    const uint32_t rank = RankOfParticipant(trace, all, kernel.participant);
    members[kernel.collective].push_back(std::to_string(rank));
    const SimulatedJob::Rank& clock = job->ranks[rank];
    const double end_ns =
        static_cast<double>(kernel.slice->end_ns() - clock.offset_ns - SimulatedJob::kStartNs) /
        (1 + clock.drift);
    skew_ns = std::max(
        skew_ns, std::abs(end_ns - ends_ns.try_emplace(kernel.collective, end_ns).first->second));
  }
  EXPECT_LT(skew_ns, most_skew_ns);
  for (const Texts& ranks : members) ++counts[Join(ranks, " ")];
  return counts;
}

void ComputeOnAll(SimulatedJob* job, int64_t duration_ns = 2 * kMillisecond) {
  for (int rank = 0; rank < job->size(); ++rank) job->Kernel(rank, "gemm", duration_ns);
}

v1::Collective Told(const char* operation, const char* group, uint32_t size, uint64_t bytes) {
  v1::Collective told;
  told.set_operation(operation);
  told.set_group(group);
  told.set_group_size(size);
  told.set_bytes(bytes);
  return told;
}

TEST(Collectives, MatchWindowsThatBeginAndEndApartOnAnyClocks) {
  using Clock = SimulatedJob::Rank;
  for (const Clock& clock : {Clock{}, Clock{4 * kMillisecond, 0, 5 * kMillisecond},
                             Clock{-3 * kSecond, 2e-4, std::nullopt}}) {
    for (uint32_t seed = 0; seed < 5; ++seed) {
      SCOPED_TRACE(Format("offset {}, seed {}", clock.offset_ns, seed));
      SimulatedJob job(3, seed);
      job.origin.set_attached(true);
      job.ranks[1] = clock;
      job.ranks[1].recorded.start_ns = kMaxTimeNs;
      for (int step = 0; step < 100; ++step) {
        if (step == 7) job.ranks[1].recorded.start_ns = 0;
        if (step == 90) job.ranks[0].recorded.end_ns = 0;
        if (step == 98) job.ranks[2].recorded.end_ns = 0;
        ComputeOnAll(&job);
        job.Run({});
      }
      EXPECT_EQ(MembershipsOf(&job),
                (Memberships{{"0 2", 7}, {"0 1 2", 83}, {"1 2", 8}, {"none", 2}}));
    }
  }
}

TEST(Collectives, MatchThoseThatFollowEachOtherWithinMicroseconds) {
  SimulatedJob job(2);
  ComputeOnAll(&job);
  job.ranks[1].recorded.start_ns = kMaxTimeNs;
  for (int i = 0; i < 50; ++i) {
    job.Run({.transfer_ns = 12 * kMicrosecond});
    job.ranks[1].recorded.start_ns = 0;
  }
  EXPECT_EQ(MembershipsOf(&job), (Memberships{{"0 1", 49}, {"none", 1}}));
}

TEST(Collectives, TellUnnamedCommunicatorsOnOneStreamApart) {
  SimulatedJob job(4);
  for (int step = 0; step < 20; ++step) {
    ComputeOnAll(&job);
    job.Run({.ranks = {0, 1}});
    job.Run({.ranks = {2, 3}, .transfer_ns = 900 * kMicrosecond});
    ComputeOnAll(&job);
    job.Run({.ranks = {0, 2}});
    job.Run({.ranks = {1, 3}, .transfer_ns = 900 * kMicrosecond});
    job.Run({.ranks = {step % 3, 3}, .kernel = "ncclDevKernel_SendRecv(Args)", .stream = 9});
  }
  EXPECT_EQ(MembershipsOf(&job),
            (Memberships{{"0 1", 20}, {"2 3", 26}, {"0 2", 20}, {"1 3", 27}, {"0 3", 7}}));
}

TEST(Collectives, TellNamedCommunicatorsApartThatEndTogether) {
  SimulatedJob job(4);
  job.jitter = 0;
  for (int step = 0; step < 10; ++step) {
    ComputeOnAll(&job);
    job.Run({.ranks = {0, 1}, .told = Told("allreduce", "a", 2, 8)});
    job.Run({.ranks = {2, 3}, .told = Told("allreduce", "b", 2, 8)});
  }
  EXPECT_EQ(MembershipsOf(&job), (Memberships{{"0 1", 10}, {"2 3", 10}}));
}

TEST(Collectives, MatchARootThatLeavesEarlyByOrder) {
  SimulatedJob job(3);
  for (int step = 0; step < 10; ++step) {
    job.Kernel(2, "gemm", 2 * kMillisecond);
    job.Run({.transfer_ns = 10 * kMicrosecond,
             .kernel = "ncclDevKernel_Broadcast_RING_LL(Args)",
             .root = 0});
    job.Run({});
  }
  EXPECT_EQ(MembershipsOf(&job, 3 * kMillisecond), (Memberships{{"0 1 2", 20}}));
}

TEST(Collectives, LeaveUnrelatedRanksUnmatchedAndSaySo) {
  SimulatedJob job(4);
  job.ranks[1].recorded = job.ranks[3].recorded = {};
  job.Kernel(2, "gemm", kMillisecond);
  for (int step = 0; step < 10; ++step) {
    ComputeOnAll(&job);
    job.Run({.ranks = {0, 1}});
    job.Run({.ranks = {2, 3}});
  }
  const std::string notes = stats::NotesOf(job.Finish(), "nccl_sum");
  EXPECT_TRUE(Mentions(notes, "20 of 20 communication kernels have no partner"));
  EXPECT_TRUE(Mentions(notes, "2 of the job's 4 ranks"));
}

TEST(Collectives, MatchAThousandRanksOnUnknownClocks) {
  SimulatedJob job(1000);
  for (int rank = 1; rank < job.size(); ++rank) {
    job.ranks[rank] = {37 * kMicrosecond * rank, 0, std::nullopt};
  }
  for (int step = 0; step < 6; ++step) {
    ComputeOnAll(&job, (2 + step) * kMillisecond);
    job.Run({});
  }
  const Memberships found = MembershipsOf(&job);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(Split(found.begin()->first, ' ').size(), 1000);
  EXPECT_EQ(found.begin()->second, 6);
}

TEST(Collectives, TablesSplitWaitingFromTransferAndHiddenFromExposed) {
  SimulatedJob job(2);
  job.jitter = 0;
  for (int step = 0; step < 10; ++step) {
    job.Kernel(0, "gemm", 2 * kMillisecond);
    job.Kernel(1, "gemm", 5 * kMillisecond);
    job.Run({.transfer_ns = 2 * kMillisecond,
             .told = Told("allreduce", "0", 2, 100'000'000),
             .stream = 1});
    ComputeOnAll(&job, kMillisecond);
    job.EndStep();
  }
  const Trace trace = job.Finish();
  const auto figure = [&](const char* table, const char* key, size_t row = 0) {
    return std::stod(stats::Lines(trace, table, {key}).at(row));
  };
  EXPECT_EQ(stats::Lines(trace, "nccl_sum", {"name", "count", "unmatched_count", "bytes"}),
            Texts{"allreduce 20 0 100000000"});
  EXPECT_NEAR(figure("nccl_sum", "waiting_ns"), 30e6, 1e5);
  EXPECT_NEAR(figure("nccl_sum", "transfer_ns"), 40e6, 1e5);
  EXPECT_NEAR(figure("nccl_sum", "bytes_per_second"), 50e9, 1e8);
  EXPECT_EQ(
      stats::Lines(trace, "nccl_rank_sum", {"rank", "host", "collective_count", "last_count"}),
      (Texts{"0 node0 10 0", "1 node1 10 10"}));
  EXPECT_NEAR(figure("nccl_rank_sum", "hidden_percent", 0), 20, 0.1);
  EXPECT_NEAR(figure("nccl_rank_sum", "hidden_percent", 1), 50, 0.1);
  // The first of its 3 ms of waiting is hidden.
  EXPECT_NEAR(figure("nccl_rank_sum", "waiting_ns", 0), 20e6, 1e5);
  EXPECT_NEAR(figure("nccl_rank_sum", "late_ns", 1), 30e6, 1e5);

  v1::EventFilter filter;
  filter.add_gpus("rank0");
  filter.set_range("step/2");
  EXPECT_EQ(stats::Lines(trace, "nccl_rank_sum", {"rank", "collective_count"}, filter),
            Texts{"0 1"});
}

TEST(ClockOffsets, ChainThroughPeersAndLeaveOutStrangers) {
  std::mt19937 random(5);
  std::vector<ClockEnds> clocks(4);
  for (int64_t i = 0, time_ns = 10 * kSecond; i < 200; ++i) {
    time_ns += kMillisecond + static_cast<int64_t>(random() % kMillisecond);
    const auto key = static_cast<uint64_t>(i % 2);
    if (key == 0) clocks[0].ends.push_back({key, time_ns});
    clocks[1].ends.push_back({key, time_ns + 2 * kSecond + i % 7 * kMicrosecond});
    if (key == 1 && i > 20) clocks[2].ends.push_back({key, time_ns - 700 * kMicrosecond});
    clocks[3].ends.push_back({2, time_ns});
  }
  const std::vector<std::optional<ClockOffset>> offsets = OffsetsFromEnds(clocks);
  ASSERT_TRUE(offsets[1] && offsets[2]);
  EXPECT_EQ(offsets[1]->matched_count, 100);
  EXPECT_NEAR(offsets[1]->offset_ns, -2 * kSecond, 5 * kMicrosecond);
  EXPECT_NEAR(offsets[2]->offset_ns, 700 * kMicrosecond, offsets[2]->error_ns);
  EXPECT_LT(offsets[2]->error_ns, 10 * kMicrosecond);
  EXPECT_FALSE(offsets[3]);
}

}  // namespace
}  // namespace warpline::server
