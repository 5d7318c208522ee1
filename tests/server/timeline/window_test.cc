#include "server/timeline/window.h"

#include "tests/server/timeline/random_report.h"

namespace warpline::server {
namespace {

v1::GetTimelineWindowRequest WindowRequest(int64_t start_ns, int64_t end_ns, int64_t bucket_ns,
                                           const std::vector<uint32_t>& rows) {
  v1::GetTimelineWindowRequest request;
  request.set_start_ns(start_ns);
  request.set_end_ns(end_ns);
  request.set_bucket_ns(bucket_ns);
  request.mutable_rows()->Add(rows.begin(), rows.end());
  return request;
}

// A window by its definition: the indexes of each item's slices.
std::vector<std::vector<uint32_t>> NaiveItems(const std::vector<Slice>& slices, bool is_counter,
                                              const v1::GetTimelineWindowRequest& request) {
  const int64_t width = request.bucket_ns();
  const auto bucket_of = [&](int64_t ns) { return ns >= 0 ? ns / width : (ns + 1) / width - 1; };
  const int64_t first = bucket_of(request.start_ns());
  std::map<int64_t, std::vector<uint32_t>> buckets;
  int64_t reach_ns = first * width;
  for (uint32_t at = 0; at < slices.size(); ++at) {
    const int64_t bucket = bucket_of(slices[at].start_ns);
    if (bucket > bucket_of(request.end_ns() - 1)) break;
    if (bucket >= first) {
      buckets[bucket].push_back(at);
    } else if (is_counter || slices[at].end_ns() > reach_ns) {
      buckets[first - 1] = {at};
      reach_ns = slices[at].end_ns();
    }
  }
  std::vector<std::vector<uint32_t>> items;
  items.reserve(buckets.size());
  for (auto& [bucket, members] : buckets) items.push_back(std::move(members));
  return items;
}

void ExpectLaneWindow(const std::vector<Slice>& slices, const v1::GetTimelineWindowRequest& request,
                      const TimelineIndex& index, const v1::TimelineWindow& reply,
                      const v1::LaneWindow& lane) {
  const auto items = NaiveItems(slices, false, request);
  ASSERT_EQ(lane.start_ns_size(), items.size());
  for (int i = 0; i < lane.start_ns_size(); ++i) {
    uint32_t longest = items[i].front();
    TimeWindow time = WindowOf(slices[longest]);
    double covered_ns = 0;
    for (const uint32_t at : items[i]) {
      if (slices[at].duration_ns > slices[longest].duration_ns) longest = at;
      time.end_ns = std::max(time.end_ns, slices[at].end_ns());
      covered_ns += static_cast<double>(slices[at].duration_ns);
    }
    ASSERT_EQ(lane.start_ns(i), time.start_ns);
    ASSERT_EQ(lane.end_ns(i), time.end_ns);
    ASSERT_EQ(lane.count(i), items[i].size());
    ASSERT_EQ(lane.index(i), longest);
    ASSERT_EQ(reply.labels(lane.label(i)).name(), index.tables().NameOf(slices[longest]));
    const double share = time.length_ns() == 0 ? 1 : std::min(1.0, covered_ns / time.length_ns());
    ASSERT_NEAR(static_cast<uint8_t>(lane.coverage()[i]), 255 * share, 0.501);
  }
}

void ExpectCounterWindow(const std::vector<Slice>& points,
                         const v1::GetTimelineWindowRequest& request,
                         const v1::CounterWindow& counter) {
  const auto items = NaiveItems(points, true, request);
  ASSERT_EQ(counter.start_ns_size(), items.size());
  for (int i = 0; i < counter.start_ns_size(); ++i) {
    const auto [least, most] =
        std::ranges::minmax(items[i], {}, [&](uint32_t at) { return points[at].value; });
    ASSERT_EQ(counter.start_ns(i), points[items[i].front()].start_ns);
    ASSERT_EQ(counter.min(i), points[least].value);
    ASSERT_EQ(counter.max(i), points[most].value);
    ASSERT_EQ(counter.last(i), points[items[i].back()].value);
  }
}

class RandomWindowTest : public testing::TestWithParam<uint64_t> {};

INSTANTIATE_TEST_SUITE_P(Seeds, RandomWindowTest, testing::Range<uint64_t>(0, 6));

TEST_P(RandomWindowTest, AgreesWithTheDefinition) {
  RandomTimelineReport report(GetParam(), GetParam() < 2 ? 20'000 : 1'000);
  const auto index =
      Must(IndexReportAt(report.path(), {.max_lanes = GetParam() % 2 == 0 ? 128U : 1U}));
  bool has_zoom_levels = false;
  for (const v1::TimelineRow& row : index->timeline().rows()) {
    std::vector<std::vector<Slice>> lanes;
    for (uint32_t lane = 0; lane < row.lane_count(); ++lane) {
      lanes.push_back(SlicesOfLane(index->LaneAt(row.id(), lane)));
    }
    has_zoom_levels |= !index->LaneAt(row.id(), 0).RunsWithin(kMaxBucketNs).empty();
    for (int zoom = 0; zoom < 42; ++zoom) {
      const int64_t bucket_ns = int64_t{1} << zoom;
      const int64_t length_ns = 1 + bucket_ns * report.Skewed(12) + report.Skewed(zoom);
      const int64_t start_ns = lanes[0][report.Below(lanes[0].size())].start_ns +
                               report.Skewed(10) - static_cast<int64_t>(report.Below(length_ns));
      const auto request = WindowRequest(start_ns, start_ns + length_ns, bucket_ns, {row.id()});
      SCOPED_TRACE(request.ShortDebugString());
      const v1::TimelineWindow reply = Must(ReadTimelineWindow(*index, request));
      ASSERT_EQ(reply.bucket_ns(), bucket_ns);
      if (row.kind() == v1::ROW_KIND_COUNTER) {
        ExpectCounterWindow(lanes[0], request, reply.rows(0).counter());
        continue;
      }
      ASSERT_EQ(reply.rows(0).lanes_size(), lanes.size());
      for (size_t lane = 0; lane < lanes.size(); ++lane) {
        ExpectLaneWindow(lanes[lane], request, *index, reply, reply.rows(0).lanes(lane));
      }
    }
  }
  EXPECT_EQ(has_zoom_levels, GetParam() < 2);
}

class TimelineWindowTest : public testing::Test {
 protected:
  static constexpr int64_t kLateNs = int64_t{100} * 24 * 3600 * 1'000'000'000;

  // Two streams of 1,000 kernels, 16 ns apart, and a last one 100 days later.
  static std::shared_ptr<const TimelineIndex> TwoStreams() {
    TestReport report;
    for (const char* name : {"first", "second"}) {
      const uint32_t stream = report.AddStream(name);
      const uint32_t kernel = report.Kernel(name);
      for (int64_t ns = 0; ns < 16'000; ns += 16) report.Add(stream, kernel, ns, ns + 4);
      report.Add(stream, kernel, kLateNs + 1, kLateNs + 2);
    }
    report.Finish();
    return Must(IndexReportAt(report.path()));
  }

  Result<v1::TimelineWindow> Read(int64_t start_ns, int64_t end_ns, int64_t bucket_ns,
                                  const std::vector<uint32_t>& rows = {1},
                                  size_t max_bytes = kMaxWindowBytes) const {
    return ReadTimelineWindow(*index, WindowRequest(start_ns, end_ns, bucket_ns, rows), max_bytes);
  }

  // Each GPU has its idle row, then its stream.
  std::shared_ptr<const TimelineIndex> index = TwoStreams();
};

TEST_F(TimelineWindowTest, ANanosecondShowsExactlyAtAnyZoom) {
  for (const auto& reply : {Read(kLateNs, kLateNs + 9, 1), Read(0, 2 * kLateNs, kLateNs / 500),
                            Read(1 - kMaxTimeNs, kMaxTimeNs - 1, int64_t{1} << 50)}) {
    const v1::LaneWindow lane = Must(reply).rows(0).lanes(0);
    EXPECT_EQ(static_cast<int64_t>(*lane.start_ns().rbegin()), kLateNs + 1);
    EXPECT_EQ(static_cast<int64_t>(*lane.end_ns().rbegin()), kLateNs + 2);
  }
}

TEST_F(TimelineWindowTest, RefusesWhatCannotBeAnswered) {
  constexpr Code kBad = Code::kInvalidArgument;
  EXPECT_TRUE(Fails(Read(5, 5, 1), kBad, "end after"));
  EXPECT_TRUE(Fails(Read(INT64_MAX, INT64_MIN, 1), kBad, "end after"));
  EXPECT_TRUE(Fails(Read(INT64_MIN, INT64_MAX, INT64_MAX), kBad, "out of range"));
  EXPECT_TRUE(Fails(Read(0, 5, 0), kBad, "at least 1 ns"));
  EXPECT_TRUE(Fails(Read(0, 5, -4), kBad, "at least 1 ns"));
  EXPECT_TRUE(Fails(Read(0, 2 * 8192 + 1, 3), kBad, "8192 buckets"));
  EXPECT_EQ(Must(Read(0, int64_t{2} * 8192, 3)).bucket_ns(), 2);
  EXPECT_TRUE(Fails(Read(0, 5, 1, {4}), kBad, "no row 4"));
  EXPECT_TRUE(Fails(Read(0, 5, 1, std::vector<uint32_t>(129)), kBad, "128 rows"));
  EXPECT_EQ(Must(Read(1 - kMaxTimeNs, kMaxTimeNs - 1, INT64_MAX)).rows(0).lanes(0).count(0), 1001);
}

TEST_F(TimelineWindowTest, AFullReplyDropsTheLastRowsOrWidensItsBuckets) {
  const v1::TimelineWindow fewer = Must(Read(0, 16'000, 16, {1, 3}, 40'000));
  EXPECT_EQ(fewer.bucket_ns(), 16);
  EXPECT_EQ(fewer.rows_size(), 1);
  EXPECT_EQ(fewer.labels_size(), 1);
  const v1::TimelineWindow wider = Must(Read(0, 16'000, 16, {1, 3}, 10'000));
  EXPECT_EQ(wider.bucket_ns(), 64);
  EXPECT_EQ(wider.rows(0).lanes(0).count_size(), 250);
  EXPECT_LE(wider.ByteSizeLong(), 10'000);
}

}  // namespace
}  // namespace warpline::server
