#include "server/timeline/index.h"

#include <numeric>
#include <set>

#include "server/analysis/diagnosis/idle_gaps.h"
#include "server/timeline/layout.h"
#include "tests/server/timeline/random_report.h"

namespace warpline::server {
namespace {

using NaiveLanes = std::vector<std::vector<Slice>>;

NaiveLanes LayOutNaively(const std::vector<Slice>& slices, size_t max_lanes) {
  NaiveLanes lanes;
  for (const Slice& slice : slices) {
    size_t at = 0;
    while (at + 1 < max_lanes && at < lanes.size() && lanes[at].back().end_ns() > slice.start_ns) {
      ++at;
    }
    lanes.resize(std::max(lanes.size(), at + 1));
    lanes[at].push_back(slice);
  }
  return lanes;
}

NaiveLanes LanesOfRow(const TimelineIndex& index, uint32_t row) {
  NaiveLanes lanes;
  for (uint32_t lane = 0; lane < index.LaneCount(row); ++lane) {
    lanes.push_back(SlicesOfLane(index.LaneAt(row, lane)));
  }
  return lanes;
}

NaiveLanes FirstLanesOfKind(const TimelineIndex& index, v1::RowKind kind) {
  NaiveLanes lanes;
  for (const v1::TimelineRow& row : index.timeline().rows()) {
    if (row.kind() == kind) lanes.push_back(SlicesOfLane(index.LaneAt(row.id(), 0)));
  }
  return lanes;
}

class RandomIndexTest : public testing::TestWithParam<uint64_t> {
 protected:
  // Short runs, so that the sort goes through its file.
  RandomTimelineReport report{GetParam(), GetParam() < 3 ? 20'000U : 1'500U};
  IndexOptions options = {.run_slices = GetParam() == 8 ? 10'000 : 37 + report.Below(900),
                          .max_lanes = GetParam() % 2 == 0 ? 128U : 2U};
  std::shared_ptr<const TimelineIndex> index =
      Must(IndexReportAt(report.path(), options, IndexPasses::kFirst));
};

INSTANTIATE_TEST_SUITE_P(Seeds, RandomIndexTest, testing::Range<uint64_t>(0, 9));

TEST_P(RandomIndexTest, EverySliceLiesWholeInTheFirstFreeLane) {
  std::set<uint32_t> tracks;
  for (uint32_t row = 0; row < index->row_count(); ++row) {
    const uint32_t track = index->SliceAt({row, 0, 0}).track;
    if (track == TimelineIndex::kNoTrack) continue;
    EXPECT_TRUE(tracks.insert(track).second);
    const v1::Track& about = index->tables().tracks[track].description;
    EXPECT_EQ(index->IsShown(row), IsShownTrack(about));
    EXPECT_TRUE(LanesOfRow(*index, row) ==
                LayOutNaively(report.SlicesOf(track), MaxLanesOfTrack(about, options.max_lanes)))
        << "track " << track;
  }
  EXPECT_EQ(tracks.size(), report.trace().tracks.size());
  EXPECT_EQ(Join(index->timeline().notes(), " ").find("lanes") != std::string::npos,
            options.max_lanes == 2);
}

TEST_P(RandomIndexTest, SearchesByTimeAgreeWithAScan) {
  for (uint32_t row = 0; row < index->row_count(); ++row) {
    const Lane lane = index->LaneAt(row, report.Below(index->LaneCount(row)));
    const std::vector<Slice> slices = SlicesOfLane(lane);
    for (int probe = 0; probe < 50; ++probe) {
      const Slice& near = slices[report.Below(slices.size())];
      const int64_t time_ns = (probe % 2 == 0 ? near.start_ns : near.end_ns()) + probe % 3 - 1;
      const auto first = [&](auto holds) {
        return std::find_if(slices.begin(), slices.end(), holds) - slices.begin();
      };
      ASSERT_EQ(lane.FirstStartingFrom(time_ns),
                first([&](const Slice& slice) { return slice.start_ns >= time_ns; }));
      ASSERT_EQ(lane.FirstEndingAfter(time_ns),
                first([&](const Slice& slice) { return slice.end_ns() > time_ns; }));
    }
  }
}

TEST_P(RandomIndexTest, ALinkLeadsToAllThatShareIt) {
  std::map<uint64_t, std::vector<SlicePlace>> expected;
  for (uint32_t row = 0; row < index->row_count(); ++row) {
    for (uint32_t lane = 0; lane < index->LaneCount(row); ++lane) {
      index->LaneAt(row, lane).ForEach(0, index->LaneAt(row, lane).size(),
                                       [&](uint32_t at, const Slice& slice) {
                                         if (slice.link == 0) return;
                                         expected[slice.link].push_back({row, lane, at});
                                       });
    }
  }
  for (uint64_t link = 0; link < index->CountSlices(); link += 1 + link / 20) {
    std::vector<SlicePlace> found;
    index->ForEachLinked(link, [&](const SlicePlace& place, const Slice& /*slice*/) {
      found.push_back(place);
      return true;
    });
    ASSERT_TRUE(found == expected[link]) << link;
  }
}

TEST_P(RandomIndexTest, PlainGapsAndTheOverviewFollowEachGpusWork) {
  std::map<uint32_t, std::multimap<int64_t, int64_t>> work;
  for (const Track& track : report.trace().tracks) {
    if (track.description.kind() != v1::TRACK_KIND_STREAM) continue;
    for (const Slice& slice : report.SlicesOf(track.description.id())) {
      work[GpuOfTrack(report.trace(), track.description)].emplace(slice.start_ns, slice.end_ns());
    }
  }
  const NaiveLanes idle = FirstLanesOfKind(*index, v1::ROW_KIND_IDLE);
  ASSERT_EQ(idle.size(), work.size());
  const v1::Timeline& timeline = index->timeline();
  const double part_ns =
      static_cast<double>(timeline.end_ns() - timeline.start_ns()) / timeline.activity_size();
  double busy_ns = 0;
  for (const auto& [gpu, times] : work) {
    std::vector<TimeWindow> gaps;
    int64_t free_ns = times.begin()->first;
    for (const auto& [start_ns, end_ns] : times) {
      if (start_ns > free_ns) gaps.push_back({free_ns, start_ns});
      busy_ns += static_cast<double>(std::max<int64_t>(0, end_ns - std::max(start_ns, free_ns)));
      free_ns = std::max(free_ns, end_ns);
    }
    EXPECT_TRUE(std::ranges::equal(idle[gpu], gaps, {}, WindowOf)) << gpu;
  }
  const double shares = std::accumulate(timeline.activity().begin(), timeline.activity().end(), 0.);
  EXPECT_NEAR(shares * part_ns * work.size(), busy_ns, busy_ns * 1e-4);
  EXPECT_TRUE(index->lacks_causes());
}

TEST_P(RandomIndexTest, CausesSplitTheGapsAndMoveNoRow) {
  const auto diagnosed = Must(IndexReportAt(report.path(), options));
  EXPECT_FALSE(diagnosed->lacks_causes());
  ASSERT_EQ(diagnosed->row_count(), index->row_count());
  const auto time_of = [](const std::vector<Slice>& gaps) {
    std::vector<std::pair<int64_t, int64_t>> joined;
    for (const Slice& gap : gaps) {
      if (joined.empty() || joined.back().second != gap.start_ns)
        joined.emplace_back(gap.start_ns, 0);
      joined.back().second = gap.end_ns();
    }
    return joined;
  };
  for (const v1::TimelineRow& row : diagnosed->timeline().rows()) {
    const NaiveLanes before = LanesOfRow(*index, row.id());
    const NaiveLanes after = LanesOfRow(*diagnosed, row.id());
    if (row.kind() != v1::ROW_KIND_IDLE) {
      EXPECT_TRUE(before == after) << row.id();
      continue;
    }
    EXPECT_TRUE(time_of(before[0]) == time_of(after[0])) << row.id();
    EXPECT_EQ(row.event_count(), after[0].size());
    for (const Slice& gap : after[0])
      ASSERT_NE(diagnosed->DescribeLabel(gap.label).idle_cause(), 0);
  }
}

TEST(TimelineIndexTest, IdleGapsCarryTheDiagnosis) {
  const std::string path = FixturePath("slow_loader.wlr");
  const Trace trace = Must(LoadTrace(path));
  const auto index = Must(IndexReportAt(path));
  const std::vector<Slice> gaps = FirstLanesOfKind(*index, v1::ROW_KIND_IDLE).at(0);
  size_t count = 0;
  ForEachIdleGap(trace,
                 [&](uint32_t, const TimeWindow& time, v1::IdleCause cause, std::string_view name) {
                   const Slice& gap = gaps.at(count++);
                   EXPECT_EQ(gap.start_ns, time.start_ns - trace.origin.start_ns());
                   EXPECT_EQ(gap.duration_ns, time.length_ns());
                   EXPECT_EQ(index->DescribeLabel(gap.label).idle_cause(), cause);
                   EXPECT_EQ(index->DescribeLabel(gap.label).name(), name);
                 });
  EXPECT_EQ(count, gaps.size());
  EXPECT_TRUE(index->timeline().notes().empty());
}

TEST(TimelineIndexTest, ProcessesThatShareAGpuLieUnderIt) {
  TestReport report;
  const uint32_t kernel = report.Kernel("_Z3addPf");
  for (const char* uuid : {"GPU-a", "GPU-b", "GPU-a"}) {
    report.Add(report.AddStream(uuid), kernel, 10, 20);
  }
  report.AddStream("GPU-unused");
  report.Finish();
  const auto index = Must(IndexReportAt(report.path()));
  Texts rows;
  for (const v1::TimelineRow& row : index->timeline().rows()) {
    rows.push_back(index->timeline().groups(row.group()).title() + "/" + row.title());
  }
  EXPECT_EQ(rows, (Texts{"GPU 0/Stream 0 (pid 0)", "GPU 0/Stream 0 (pid 0)", "GPU 1/Stream 0"}));
  EXPECT_EQ(index->timeline().groups_size(), 3);
  EXPECT_EQ(index->DescribeLabel(kernel).name(), "add(float*)");
}

TEST(TimelineIndexTest, ALongNameIsCutBetweenCharacters) {
  TestReport report;
  std::string name;
  for (int i = 0; i < 300; ++i) name += "€";
  const uint32_t label = report.Kernel(name);
  report.Finish();
  EXPECT_EQ(Must(IndexReportAt(report.path()))->DescribeLabel(label).name(), name.substr(0, 510));
}

TEST(TimelineIndexTest, AReportWithoutEventsHasNoRows) {
  TestReport report;
  report.Finish();
  const v1::Timeline timeline = Must(IndexReportAt(report.path()))->timeline();
  EXPECT_EQ(timeline.progress(), 1);
  EXPECT_TRUE(timeline.rows().empty());
  EXPECT_EQ(timeline.start_ns(), timeline.end_ns());
}

TEST(TimelineIndexTest, TakesAsManyTracksAsAReportHolds) {
  TestReport report;
  report.AddStream();
  const uint32_t label = report.Label(v1::SLICE_KIND_RANGE, "range");
  v1::Track track;
  track.set_kind(v1::TRACK_KIND_NVTX);
  for (uint32_t thread = 1; thread < kMaxTracks; ++thread) {
    track.set_id(report.writer().NewTrackId());
    track.set_thread(thread);
    report.writer().Put(track);
    report.Add(track.id(), label, thread, thread + 5);
  }
  report.Finish();
  const auto index = Must(IndexReportAt(report.path(), {.run_slices = 100'000}));
  ASSERT_EQ(index->row_count(), kMaxTracks - 1);
  EXPECT_EQ(index->SliceAt({kMaxTracks - 2, 0, 0}).start_ns, kMaxTracks - 1);
  EXPECT_NEAR(index->timeline().activity(500), 1, 0.01);
}

TEST(TimelineIndexTest, ProgressRisesAndCanEndTheBuild) {
  const RandomTimelineReport report(0, 3000);
  std::vector<double> shares;
  const auto record = [&](double share) {
    shares.push_back(share);
    return Status();
  };
  Must(IndexReportAt(report.path(), {.on_progress = record, .run_slices = 500}));
  EXPECT_TRUE(std::is_sorted(shares.begin(), shares.end()));
  EXPECT_TRUE(shares.back() > 0.8 && shares.back() < 1);
  for (const double limit : {0.0, 0.5, 0.7, 0.85}) {
    const auto end = [&](double share) {
      return Status(share > limit ? Code::kAborted : Code::kOk, "");
    };
    EXPECT_TRUE(Fails(IndexReportAt(report.path(), {.on_progress = end}), Code::kAborted));
  }
}

TEST(TimelineIndexTest, RefusesADamagedReportAndAnotherReportsIndex) {
  const Scratch scratch;
  std::string bytes = Must(ReadFile(FixturePath("vec_add.wlr")));
  const File report = Must(File::Open(FixturePath("vec_add.wlr"), O_RDONLY));
  Must(BuildIndex(report, scratch.Path("index"), {}));
  EXPECT_TRUE(TimelineIndex::Open(scratch.Path("index"), bytes.size()).ok());
  EXPECT_TRUE(Fails(TimelineIndex::Open(scratch.Path("index"), bytes.size() + 1),
                    Code::kFailedPrecondition, "out of date"));
  bytes[bytes.size() - 5] ^= 1;
  EXPECT_TRUE(Fails(IndexReportAt(scratch.Write("damaged.wlr", bytes)), Code::kDataLoss));
}

}  // namespace
}  // namespace warpline::server
