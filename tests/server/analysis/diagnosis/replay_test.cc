#include "server/analysis/diagnosis/replay.h"

#include <random>

#include "common/kernel_name.h"
#include "common/text.h"
#include "server/analysis/diagnosis/diagnose.h"
#include "server/analysis/diagnosis/idle.h"
#include "server/analysis/diagnosis/idle_gaps.h"
#include "tests/support/test_report.h"

namespace warpline::server {
namespace {

// Slices of every kind at random, which no program could have made: calls that overlap, work before
// its call, links that lead nowhere or to several calls.
Trace RandomTrace(std::mt19937& random) {
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  TestReport report;
  ReportWriter& writer = report.writer();
  std::vector<uint32_t> streams = {report.AddStream("GPU-a"), report.AddStream("GPU-a"),
                                   report.AddStream("GPU-b")};
  const auto add_track = [&](v1::TrackKind kind) {
    v1::Track track;
    track.set_id(writer.NewTrackId());
    track.set_kind(kind);
    track.set_process(below(2));
    track.set_thread(below(2));
    writer.Put(track);
    return track.id();
  };
  std::vector<std::pair<uint32_t, uint32_t>> kinds;
  for (const char* name : {"cudaLaunchKernel", "cudaLaunchKernel", "cudaMemcpy", "cudaFree",
                           "cudaMemcpyAsync", "cudaStreamSynchronize", "cudaGetDevice"}) {
    kinds.emplace_back(add_track(v1::TRACK_KIND_API), report.Label(v1::SLICE_KIND_API, name));
  }
  for (const v1::SliceKind kind : {v1::SLICE_KIND_EVENT_RECORD, v1::SLICE_KIND_STREAM_WAIT,
                                   v1::SLICE_KIND_STREAM_SYNC, v1::SLICE_KIND_EVENT_SYNC}) {
    kinds.emplace_back(add_track(v1::TRACK_KIND_SYNC), report.Label(kind, "sync"));
  }
  kinds.emplace_back(add_track(v1::TRACK_KIND_NVTX), report.Label(v1::SLICE_KIND_RANGE, "r"));
  for (const uint32_t stream : streams) {
    kinds.emplace_back(stream, report.Kernel("k"));
    kinds.emplace_back(stream, report.Kernel("nccl"));
    v1::Label copy;
    copy.set_kind(v1::SLICE_KIND_COPY);
    copy.mutable_transfer()->set_direction(static_cast<v1::CopyDirection>(1 + below(2)));
    copy.mutable_transfer()->set_source(static_cast<v1::MemoryKind>(1 + below(2)));
    copy.mutable_transfer()->set_destination(copy.transfer().source());
    kinds.emplace_back(stream, writer.InternLabel(copy));
  }
  const int64_t unit_ns = below(2) == 0 ? 1 : 20 * kMicrosecond;
  const uint32_t longest = 2 + below(30);
  for (uint32_t count = 1 + below(150); count > 0; --count) {
    auto [track, label] = kinds[below(kinds.size())];
    // Now and then, on a track of the wrong kind.
    if (below(30) == 0) track = kinds[below(kinds.size())].first;
    writer.Add({.start_ns = below(300) * unit_ns,
                .duration_ns = below(longest) * unit_ns,
                .link = below(40),
                .value = below(2) << 22,
                .object = below(2),
                .track = track,
                .label = label});
  }
  return report.FinishAndLoad();
}

testing::AssertionResult ReplaysAsRecorded(const Schedule& schedule) {
  Replay replay(&schedule, 0, schedule.calls.size(), 0);
  replay.SavingNs({});
  for (uint32_t i = 0; i < schedule.calls.size(); ++i) {
    if (replay.EndOfCall(i) != schedule.calls[i].end_ns) {
      return testing::AssertionFailure() << "call " << i << " ends at " << replay.EndOfCall(i);
    }
  }
  for (uint32_t i = 0; i < schedule.work.size(); ++i) {
    if (replay.EndOfWork(i) != schedule.work[i].end_ns) {
      return testing::AssertionFailure() << "work " << i << " ends at " << replay.EndOfWork(i);
    }
  }
  return testing::AssertionSuccess();
}

TEST(Replay, WithoutACureEveryRecordingComesOutAsRecorded) {
  for (const char* name :
       {"train", "decode", "three_streams", "graph", "pageable", "every_kind",
        "torch_problems/no_prefetch_cured", "torch_problems/slow_loader.kineto"}) {
    const Trace trace = Must(LoadTrace(FixturePath(Format("{}.wlr", name))));
    const Schedule schedule = BuildSchedule(trace);
    EXPECT_FALSE(schedule.work.empty());
    EXPECT_TRUE(ReplaysAsRecorded(schedule)) << name;
  }
}

TEST(Replay, WithoutACureARandomTraceComesOutAsRecorded) {
  std::mt19937 random(31);
  for (int round = 0; round < 300; ++round) {
    const Trace trace = RandomTrace(random);
    const Schedule schedule = BuildSchedule(trace);
    size_t work_count = 0;
    for (const Track& track : trace.tracks) {
      for (const Slice& slice : track.slices) work_count += IsGpuWork(trace.KindOf(slice)) ? 1 : 0;
    }
    ASSERT_EQ(schedule.work.size(), work_count) << round;
    ASSERT_TRUE(ReplaysAsRecorded(schedule)) << round;
  }
}

TEST(IdlePieces, CoverEachIdleNanosecondOfTheWindowsOnce) {
  constexpr int64_t kEndNs = 340;
  std::mt19937 random(32);
  for (int round = 0; round < 300; ++round) {
    const Trace trace = RandomTrace(random);
    const Schedule schedule = BuildSchedule(trace);
    std::vector<TimeWindow> parts(1 + random() % 4);
    std::vector<int> expected(kEndNs);
    for (TimeWindow& part : parts) {
      part.start_ns = static_cast<int64_t>(random() % 240);
      part.end_ns = part.start_ns + static_cast<int64_t>(random() % 100);
      std::fill(expected.begin() + part.start_ns, expected.begin() + part.end_ns, 1);
    }
    for (const Work& work : schedule.work) {
      if (work.gpu != 0) continue;
      for (int64_t at = work.start_ns; at < std::min(work.end_ns, kEndNs); ++at) expected[at] = 0;
    }
    std::vector<int> visited(kEndNs);
    ForEachIdlePiece(schedule, ScopeOfRun(schedule, {}, std::nullopt), 0, Windows(parts),
                     [&](const IdlePiece& piece) {
                       for (int64_t at = piece.time.start_ns; at < piece.time.end_ns; ++at)
                         ++visited[at];
                     });
    ASSERT_EQ(visited, expected) << round;
  }
}

TEST(IdleGaps, ComeInOrderAndAddUpToTheIdleTime) {
  std::mt19937 random(34);
  for (int round = 0; round < 200; ++round) {
    const Trace trace =
        round == 0 ? Must(LoadTrace(FixturePath("train.wlr"))) : RandomTrace(random);
    std::map<uint32_t, int64_t> until_ns;
    int64_t idle_ns = 0;
    ForEachIdleGap(trace,
                   [&](uint32_t gpu, const TimeWindow& time, v1::IdleCause, std::string_view) {
                     EXPECT_GE(time.start_ns, std::exchange(until_ns[gpu], time.end_ns)) << round;
                     idle_ns += time.length_ns();
                   });
    const v1::Diagnosis diagnosis = Must(DiagnoseTrace(trace));
    for (const v1::GpuTime& time : diagnosis.whole_run()) idle_ns -= time.idle_ns();
    ASSERT_TRUE(idle_ns == 0 || diagnosis.whole_run().empty()) << round;
  }
}

TEST(Diagnose, ARandomTraceAddsUp) {
  std::mt19937 random(33);
  int findings = 0;
  for (int round = 0; round < 400; ++round) {
    v1::DiagnoseRequest request;
    request.set_range(round % 2 == 0 ? "" : "r");
    const Result<v1::Diagnosis> diagnosis = DiagnoseTrace(RandomTrace(random), request);
    if (diagnosis.status().code() == Code::kNotFound) continue;
    const int64_t length_ns = Must(diagnosis).window().length_ns();
    for (const v1::GpuTime& time : diagnosis->gpus()) {
      ASSERT_EQ(time.compute_ns() + time.communication_ns() + time.copy_ns() + time.idle_ns(),
                length_ns);
      int64_t explained_ns = 0;
      for (const v1::IdleShare& share : time.idle()) explained_ns += share.idle_ns();
      ASSERT_EQ(explained_ns, time.idle_ns()) << round;
    }
    int64_t most_ns = length_ns;
    for (const v1::Finding& finding : diagnosis->findings()) {
      ASSERT_LE(finding.estimated_saving_ns(),
                std::exchange(most_ns, finding.estimated_saving_ns()))
          << round;
      ++findings;
    }
  }
  EXPECT_GT(findings, 0);
}

TEST(RoleOfCall, ReadsTheNamesOfTheRuntimeTheDriverAndHip) {
  for (const auto& [name, role] : {std::pair{"cuLaunchKernelEx", CallRole::kLaunch},
                                   {"hipExtModuleLaunchKernel", CallRole::kLaunch},
                                   {"cudaGraphLaunch", CallRole::kGraphLaunch},
                                   {"cudaGraphAddMemcpyNode", CallRole::kOther},
                                   {"cuMemcpyDtoH", CallRole::kBlockingCopy},
                                   {"cudaMemcpy2DAsync", CallRole::kAsyncCopy},
                                   {"cuCtxSynchronize", CallRole::kDeviceSync},
                                   {"hipEventSynchronize", CallRole::kPartialSync},
                                   {"cudaHostAlloc", CallRole::kAllocate},
                                   {"cuMemFree", CallRole::kRelease},
                                   {"cudaStreamIsCapturing", CallRole::kOther}}) {
    EXPECT_EQ(RoleOfCall(name), role) << name;
  }
  EXPECT_TRUE(IsCommunicationKernel("ncclDevKernel_AllGather_RING_LL(ncclDevComm*)"));
  EXPECT_FALSE(IsCommunicationKernel("void scale<float>(ncclDataType_t)"));
}

}  // namespace
}  // namespace warpline::server
