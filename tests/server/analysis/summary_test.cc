#include <algorithm>
#include <random>

#include "common/text.h"
#include "server/analysis/gpu_work.h"
#include "server/analysis/summary.h"
#include "tests/support/test_report.h"

namespace warpline::server {
namespace {

BusyTime CountEachNanosecond(const std::vector<GpuWork>& work, const TimeWindow& window) {
  BusyTime busy;
  for (int64_t now = window.start_ns; now < window.end_ns; ++now) {
    bool kernel = false;
    bool any = false;
    for (const GpuWork& item : work) {
      if (now < item.start_ns || now >= item.end_ns) continue;
      any = true;
      kernel |= item.kind != v1::SLICE_KIND_COPY;
    }
    busy.kernel_ns += static_cast<int64_t>(kernel);
    busy.any_ns += static_cast<int64_t>(any);
  }
  return busy;
}

TEST(BusyTime, AgreesWithCountingEachNanosecond) {
  std::mt19937 random(4);
  const auto below = [&](uint32_t limit) { return static_cast<int64_t>(random() % limit); };
  for (int round = 0; round < 500; ++round) {
    std::vector<GpuWork> work(below(12));
    int64_t start_ns = 0;
    for (GpuWork& item : work) {
      start_ns += below(20);
      const v1::SliceKind shaders =
          below(2) == 0 ? v1::SLICE_KIND_KERNEL : v1::SLICE_KIND_RENDER_PASS;
      item = {start_ns, start_ns + below(30), 0, below(2) == 0 ? shaders : v1::SLICE_KIND_COPY};
    }
    const int64_t from_ns = below(80);
    const TimeWindow window = {from_ns, from_ns + below(120)};
    const BusyTime expected = CountEachNanosecond(work, window);
    ASSERT_EQ(BusyTimeIn(work, window).kernel_ns, expected.kernel_ns) << round;
    ASSERT_EQ(BusyTimeIn(work, window).any_ns, expected.any_ns) << round;
  }
}

std::string Described(const v1::Breakdown& part) {
  return Format("{}..{} kernel {} copy {} idle {}", part.start_ns(), part.end_ns(),
                part.kernel_ns(), part.copy_ns(), part.idle_ns());
}

TEST(Summarize, MergesGpusByUuidAcrossProcesses) {
  v1::Origin origin;
  origin.set_start_ns(1000);
  TestReport report(origin);
  const uint32_t first = report.AddStream("GPU-a");
  const uint32_t other = report.AddStream("GPU-b");
  const uint32_t first_again = report.AddStream("GPU-a");
  report.Add(first, report.Kernel("a"), 1100, 1200);
  report.Add(first_again, report.Kernel("b"), 1150, 1250);
  report.Add(other, report.Label(v1::SLICE_KIND_COPY, "copy"), 1240, 1300, 4096);
  report.Add(other, report.Kernel("c"), 1400, 1500);
  report.writer().AddLoss("dropped", 7);

  const v1::Summary summary = Summarize(report.FinishAndLoad(2000));
  EXPECT_EQ(summary.kernel_count(), 3U);
  EXPECT_EQ(summary.kernel_ns(), 300);
  EXPECT_EQ(summary.copy_ns(), 60);
  EXPECT_EQ(summary.copy_bytes(), 4096U);
  EXPECT_EQ(summary.span_ns(), 400);
  EXPECT_EQ(summary.idle_ns(), 100);
  EXPECT_EQ(summary.wall_ns(), 1000);
  EXPECT_EQ(summary.process_count(), 3U);
  EXPECT_EQ(summary.lost_events(), 7U);
  EXPECT_FALSE(summary.truncated());
  EXPECT_EQ(Described(summary.headline()), "100..500 kernel 250 copy 50 idle 100");
  ASSERT_EQ(summary.gpus_size(), 2);
  EXPECT_EQ(summary.gpus(0).gpu().uuid(), "GPU-a");
  EXPECT_EQ(summary.gpus(0).kernel_count(), 2U);
  EXPECT_EQ(Described(summary.gpus(0).breakdown()), "100..500 kernel 150 copy 0 idle 250");
  EXPECT_EQ(Described(summary.gpus(1).breakdown()), "100..500 kernel 100 copy 60 idle 240");
}

TEST(Summarize, ACutReportWithoutGpuWorkHasNoHeadline) {
  TestReport report;
  const uint32_t track = report.AddStream();
  report.Add(track, report.Label(v1::SLICE_KIND_RANGE, "load"), 10, 70);
  Must(report.writer().Flush());
  const v1::Summary summary = Summarize(Must(LoadTrace(report.path())));
  EXPECT_TRUE(summary.truncated());
  EXPECT_FALSE(summary.has_headline());
  EXPECT_EQ(summary.range_count(), 1U);
  EXPECT_EQ(summary.wall_ns(), 70);
}

TEST(Summarize, RecordingsHaveTheCountsInTheirSource) {
  const auto of = [](const char* name) { return Summarize(Must(LoadTrace(FixturePath(name)))); };
  EXPECT_EQ(of("graph.wlr").kernel_count(), 5001U);
  const v1::Summary pageable = of("pageable.wlr");
  EXPECT_EQ(pageable.kernel_count(), 21U);
  EXPECT_EQ(pageable.copy_count(), 40U);
  EXPECT_EQ(pageable.copy_bytes(), uint64_t{40} * 64 << 20);
  const v1::Summary streams = of("three_streams.wlr");
  EXPECT_EQ(streams.kernel_count(), 61U);
  EXPECT_EQ(streams.copy_count(), 120U);
}

}  // namespace
}  // namespace warpline::server
