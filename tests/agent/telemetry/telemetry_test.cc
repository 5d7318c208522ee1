#include <random>

#include "agent/telemetry/gauge_recorder.h"
#include "agent/telemetry/history_store.h"
#include "common/history_limits.h"
#include "tests/support/test_report.h"

namespace warpline::agent {
namespace {

constexpr int64_t kHourNs = 3600 * kSecond;

ReadingBatch BatchOfGpus(uint32_t count) {
  ReadingBatch batch;
  for (uint32_t number = 0; number < count; ++number) batch.gpus.emplace_back().gpu.set_id(number);
  return batch;
}

std::vector<Slice> ReadingsIn(const server::Trace& trace) {
  std::vector<Slice> all;
  for (const server::Track& track : trace.tracks) {
    all.insert(all.end(), track.slices.begin(), track.slices.end());
  }
  return all;
}

v1::HostHistory ReadSpan(const HistoryStore& store, int64_t span_ns, uint32_t points,
                         int64_t now_ns) {
  v1::GetHostHistoryRequest request;
  request.set_span_ns(span_ns);
  request.set_points(points);
  return store.Read(request, now_ns, now_ns);
}

TEST(GaugeRecorder, MergesEqualNeighboursButNeverAcrossAGap) {
  TestReport report;
  GaugeRecorder recorder(&report.writer(), {.start_ns = 105, .stop_ns = 155});
  ReadingBatch batch = BatchOfGpus(1);
  for (const auto& [start_ns, value] : {std::pair{90, 1.0},
                                        {100, 80.0},
                                        {110, 80.01},
                                        {130, 80.0},
                                        {140, 20.0},
                                        {150, 20.0},
                                        {160, 1.0}}) {
    batch.readings.push_back({0, GaugeId::kSmActive, start_ns, 10, value});
    batch.readings.push_back({0, GaugeId::kThrottlePower, start_ns, 10, 0});
  }
  recorder.Add(batch);
  recorder.Flush();
  using Seen = std::tuple<int64_t, int64_t, double>;
  std::vector<Seen> seen;
  for (const Slice& s : ReadingsIn(report.FinishAndLoad(200))) {
    seen.emplace_back(s.start_ns, s.end_ns(), ReadingOf(s));
  }
  EXPECT_EQ(seen, (std::vector<Seen>{{105, 120, 80}, {130, 140, 80}, {140, 155, 20}}));
}

TEST(GaugeRecorder, ALongRunGetsCoarserAndKeepsItsMean) {
  TestReport report;
  GaugeRecorder recorder(&report.writer(), {.start_ns = kSecond, .slices_at_each_step = 100});
  recorder.Add(BatchOfGpus(1));
  std::mt19937 random(1);
  double given = 0;
  int64_t now_ns = kSecond;
  for (; now_ns < 31 * kSecond; now_ns += kMillisecond) {
    const double value = static_cast<double>(random() % 101);
    given += value * kMillisecond;
    recorder.Add({.readings = {{0, GaugeId::kGpuActive, now_ns, kMillisecond, value}}});
  }
  recorder.Flush();
  const server::Trace trace = report.FinishAndLoad(now_ns);
  double written = 0;
  for (const Slice& s : ReadingsIn(trace))
    written += ReadingOf(s) * static_cast<double>(s.duration_ns);
  EXPECT_NEAR(written / given, 1, 0.002);
  EXPECT_LT(ReadingsIn(trace).size(), 600U);
  EXPECT_TRUE(Mentions(Join(trace.notes, " "), "GPU metrics are means over 4.00 ms"));
}

// Against a plain list of all the readings, at spans that each tier serves.
TEST(HistoryStore, PointsAreTheMeanAndExtremesOfTheirStep) {
  HistoryStore store(24 * kHourNs, 0);
  ReadingBatch batch = BatchOfGpus(1);
  std::mt19937 random(1);
  int64_t now_ns = 0;
  while (now_ns < 50 * kHourNs) {
    const auto duration_ns = static_cast<int64_t>(1 + random() % 20'000) * kMillisecond;
    if (random() % 8 != 0) {
      const auto value = static_cast<double>(random() % 700);
      batch.readings.push_back({0, GaugeId::kPower, now_ns, duration_ns, value});
    }
    now_ns += duration_ns;
  }
  store.Add(batch);
  int gaps = 0;
  for (const int64_t span_ns : {300 * kSecond, 2 * kHourNs, 24 * kHourNs, 100 * kHourNs}) {
    const v1::HostHistory history = ReadSpan(store, span_ns, 100, now_ns);
    const v1::Series& series = history.gpus(0).series(0);
    EXPECT_LE(series.mean_size(), 100);
    EXPECT_GE(series.mean_size() * history.step_ns(), std::min(span_ns, 24 * kHourNs));
    for (int i = 0; i < series.mean_size(); ++i) {
      const int64_t from_ns = history.start_unix_ns() + i * history.step_ns();
      double sum = 0;
      double covered = 0;
      double most = NAN;
      for (const Reading& r : batch.readings) {
        const auto inside = static_cast<double>(std::min(r.end_ns(), from_ns + history.step_ns()) -
                                                std::max(r.start_ns, from_ns));
        if (inside <= 0) continue;
        sum += r.value * inside;
        covered += inside;
        most = std::fmax(most, r.value);
      }
      ASSERT_EQ(std::isnan(series.mean(i)), covered == 0) << span_ns << " " << i;
      gaps += covered == 0 ? 1 : 0;
      if (covered == 0) continue;
      ASSERT_NEAR(series.mean(i), sum / covered, 0.01);
      ASSERT_EQ(series.max(i), most);
    }
  }
  EXPECT_GT(gaps, 0);
}

TEST(HistoryStore, AllThatIsKeptIncludesTheFirstMoment) {
  HistoryStore store(kHourNs, 900 * kMillisecond);
  ReadingBatch batch = BatchOfGpus(1);
  batch.readings.push_back({0, GaugeId::kPower, 900 * kMillisecond, 50 * kMillisecond, 70});
  store.Add(batch);
  EXPECT_EQ(ReadSpan(store, 0, 0, 1100 * kMillisecond).gpus(0).series_size(), 1);
}

TEST(HistoryStore, ManyGpusStillFitOneMessage) {
  HistoryStore store(kHourNs, 0);
  ReadingBatch batch = BatchOfGpus(16);
  for (const SampledGpu& gpu : batch.gpus) {
    for (const GaugeInfo& gauge : kGauges) {
      batch.readings.push_back({gpu.gpu.id(), gauge.id, kHourNs - kSecond, kSecond, 1});
    }
  }
  store.Add(batch);
  const v1::HostHistory history = ReadSpan(store, 2000 * kSecond, kMaxHistoryPoints, kHourNs);
  EXPECT_EQ(history.gpus(15).series_size(), kGauges.size());
  EXPECT_LE(history.ByteSizeLong(), kMaxHistoryBytes);
}

}  // namespace
}  // namespace warpline::agent
