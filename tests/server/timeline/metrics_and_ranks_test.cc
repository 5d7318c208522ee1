// GPUs' readings and merged reports in the timeline, the tables and the filters.

#include <cmath>

#include "server/analysis/diagnosis/diagnose.h"
#include "server/analysis/summary.h"
#include "server/timeline/window.h"
#include "tests/server/analysis/stats/scene.h"
#include "tests/server/timeline/random_report.h"
#include "tests/support/simulated_job.h"

namespace warpline::server {
namespace {

// A report of one GPU's readings, without any process.
class ReadingsReport : public TestReport {
 public:
  ReadingsReport() {
    v1::Gpu gpu;
    gpu.set_id(writer().NewGpuId());
    writer().Put(gpu);
  }

  void Begin(const char* key) {
    v1::Track track;
    track.set_id(track_ = writer().NewTrackId());
    track.set_kind(v1::TRACK_KIND_GPU_METRIC);
    track.set_gpu(0);
    writer().Put(track);
    v1::Label label;
    label.set_kind(v1::SLICE_KIND_READING);
    label.set_name(writer().InternString(key));
    label.mutable_gauge()->set_key(key);
    label.mutable_gauge()->set_unit("W");
    label_ = writer().InternLabel(label);
  }
  void Read(int64_t start_ns, int64_t end_ns, double value) {
    Add(track_, label_, start_ns, end_ns, PackReading(value));
  }

 private:
  uint32_t track_ = 0;
  uint32_t label_ = 0;
};

// Each row under its groups' titles.
Texts PathsOf(const v1::Timeline& timeline) {
  Texts paths;
  for (const v1::TimelineRow& row : timeline.rows()) {
    std::string path = row.title();
    for (const v1::TimelineGroup* group = &timeline.groups(static_cast<int>(row.group()));;
         group = &timeline.groups(static_cast<int>(group->parent()))) {
      path.insert(0, group->title() + "/");
      if (!group->has_parent()) break;
    }
    paths.push_back(path);
  }
  return paths;
}

TEST(Readings, AreNoWorkAndNeedNoProcess) {
  ReadingsReport report;
  report.Begin("throttle_thermal");
  report.Read(0, 100, 0);
  report.Begin("power");
  report.Read(0, 10, 400);
  report.Read(10, 40, 200);
  report.Read(90, 100, -50);
  const Trace trace = report.FinishAndLoad(100);
  const v1::Summary summary = Summarize(trace);
  EXPECT_EQ(summary.reading_count(), 4);
  EXPECT_EQ(summary.gpus_size(), 0);
  EXPECT_FALSE(summary.has_headline());
  EXPECT_EQ(Must(DiagnoseTrace(trace, {})).verdict(), "The report holds no GPU work.");

  const Texts keys = {"key", "avg", "min", "max", "covered_ns"};
  EXPECT_EQ(stats::Lines(trace, "gpu_metric_sum", keys),
            (Texts{"power 190 -50 400 50", "throttle_thermal 0 0 0 100"}));
  v1::EventFilter filter;
  filter.set_start_ns(5);
  filter.set_end_ns(15);
  filter.add_gpus("0");
  EXPECT_EQ(stats::Lines(trace, "gpu_metric_sum", keys, filter)[0], "power 300 200 400 10");
  for (const std::string& table : stats::Lines(trace, "", {"name"})) {
    EXPECT_EQ(stats::Lines(trace, table, {}, filter).empty(), table != "gpu_metric_sum") << table;
  }

  const v1::Timeline timeline = Must(IndexReportAt(report.path()))->timeline();
  EXPECT_EQ(PathsOf(timeline), Texts{"Host/GPU 0/Metrics/power"});
  EXPECT_EQ(timeline.event_count(), 0);
  EXPECT_EQ(timeline.rows(0).max_value(), 400);
  EXPECT_EQ(timeline.rows(0).gauge().unit(), "W");
}

TEST(Readings, MustBeFiniteAndAloneOnTheirTrack) {
  ReadingsReport infinite;
  infinite.Begin("power");
  infinite.Read(0, 1, NAN);
  infinite.Finish();
  EXPECT_TRUE(Fails(LoadTrace(infinite.path()), Code::kDataLoss, "not a finite number"));

  ReadingsReport mixed;
  mixed.Begin("power");
  mixed.Add(0, mixed.Kernel("k"), 0, 1);
  mixed.Finish();
  EXPECT_TRUE(Fails(LoadTrace(mixed.path()), Code::kDataLoss, "mixes a GPU's readings"));
}

TEST(Readings, WindowsAgreeWithANaiveModel) {
  std::mt19937 random(3);
  ReadingsReport report;
  report.Begin("power");
  std::vector<std::pair<TimeWindow, double>> readings;
  for (int64_t at_ns = 0; readings.size() < 5000;) {
    at_ns += random() % 50 == 0 ? 3000 : 0;
    const TimeWindow time = {at_ns, at_ns + 1 + static_cast<int64_t>(random() % 20)};
    readings.emplace_back(time, static_cast<double>(random() % 2000) / 4 - 100);
    report.Read(time.start_ns, time.end_ns, readings.back().second);
    at_ns = time.end_ns;
  }
  report.Finish();
  const auto index = Must(IndexReportAt(report.path()));
  for (const int64_t bucket_ns : {4, 256, 65536}) {
    v1::GetTimelineWindowRequest request;
    request.set_end_ns(bucket_ns * 1000);
    request.set_bucket_ns(bucket_ns);
    request.add_rows(0);
    const v1::CounterWindow window = Must(ReadTimelineWindow(*index, request)).rows(0).counter();
    int item = 0;
    for (auto next = readings.begin();
         next != readings.end() && next->first.start_ns < request.end_ns(); ++item) {
      ASSERT_LT(item, window.start_ns_size());
      EXPECT_EQ(window.start_ns(item), next->first.start_ns);
      double least = next->second;
      double most = least;
      double area = 0;
      double time_ns = 0;
      for (const int64_t bucket = next->first.start_ns / bucket_ns;
           next != readings.end() && next->first.start_ns / bucket_ns == bucket; ++next) {
        least = std::min(least, next->second);
        most = std::max(most, next->second);
        area += next->second * static_cast<double>(next->first.length_ns());
        time_ns += static_cast<double>(next->first.length_ns());
      }
      EXPECT_EQ(window.end_ns(item), std::prev(next)->first.end_ns);
      EXPECT_EQ(window.min(item), least);
      EXPECT_EQ(window.max(item), most);
      EXPECT_NEAR(window.last(item), area / time_ns, 1e-6);
    }
    EXPECT_EQ(item, window.start_ns_size());
  }
}

class MergedReport : public testing::Test {
 protected:
  MergedReport() {
    for (int step = 0; step < 5; ++step) {
      for (int rank = 0; rank < job_.size(); ++rank) job_.Kernel(rank, "gemm", kMillisecond);
      job_.EndStep();
    }
    job_.Read(1, "throttle_power", 40);
    job_.Read(2, "throttle_power", 2);
    job_.origin.mutable_trigger()->set_start_ns(SimulatedJob::kStartNs + 20);
    job_.origin.mutable_trigger()->set_end_ns(SimulatedJob::kStartNs + 50);
    trace_ = job_.Finish();
  }

  static v1::EventFilter Filter(const char* gpu, int pid = 0) {
    v1::EventFilter filter;
    if (*gpu != 0) filter.add_gpus(gpu);
    if (pid != 0) filter.add_pids(pid);
    return filter;
  }

  SimulatedJob job_{11};
  Trace trace_;
};

TEST_F(MergedReport, IsShownByHostInOrderOfRank) {
  EXPECT_EQ(Summarize(trace_).rank_count(), 11);
  const v1::Timeline timeline = Must(IndexReportAt(job_.report().path()))->timeline();
  const Texts paths = PathsOf(timeline);
  EXPECT_EQ(
      Texts(paths.begin(), paths.begin() + 7),
      (Texts{"node0/GPU 0/Idle", "node0/GPU 0/Stream 0", "node0/Rank 0 · python/Main thread/NVTX",
             "node0/Rank 0 · python/Main thread/API", "node1/GPU 0/Idle", "node1/GPU 0/Stream 0",
             "node1/GPU 0/Metrics/throttle_power"}));
  EXPECT_EQ(paths.back(), "node10/Rank 10 · python/Main thread/API");
  EXPECT_EQ(timeline.trigger().start_ns(), 20);
  EXPECT_EQ(timeline.trigger().end_ns(), 50);
}

TEST_F(MergedReport, TakesNoAmbiguousFilter) {
  for (const char* name : {"node2:0", "node2:*", "rank2"}) {
    EXPECT_EQ(stats::Lines(trace_, "cuda_kern_exec_sum", {"rank", "host", "pid"}, Filter(name, 7)),
              Texts{"2 node2 7"});
    EXPECT_EQ(stats::Lines(trace_, "gpu_metric_sum", {"gpu"}, Filter(name)), Texts{"node2:0"});
  }
  const auto prepare = [&](const v1::EventFilter& filter) {
    return PrepareStats(trace_, "nvtx_sum", filter);
  };
  EXPECT_TRUE(Fails(prepare(Filter("0")), Code::kInvalidArgument,
                    "11 GPUs numbered 0; choose from node0:0, node1:0"));
  EXPECT_TRUE(Fails(prepare(Filter("", 7)), Code::kInvalidArgument, "11 processes with pid 7"));
  EXPECT_TRUE(Fails(prepare(Filter("rank11")), Code::kNotFound, "no rank 11"));
  EXPECT_TRUE(Fails(prepare(Filter("other:*")), Code::kNotFound, "no host 'other'"));
}

TEST_F(MergedReport, NotesOnlyThrottlingThatMatters) {
  const std::string notes = Join(Must(DiagnoseTrace(trace_, {})).notes(), " ");
  EXPECT_TRUE(Mentions(notes, "GPU node1:0 was throttled by the power limit for 40% of the time"));
  EXPECT_FALSE(Mentions(notes, "node2:0 was throttled"));
}

}  // namespace
}  // namespace warpline::server
