#include "server/merge/merge.h"

#include <deque>
#include <random>
#include <set>

#include "common/clock.h"
#include "tests/support/test_report.h"

namespace warpline::server {
namespace {

constexpr int64_t kMergeUnixNs = 1'800'000'000 * kSecond;

// One rank with one stream. On its host's clock the true time 0 is `start_ns`.
class RankReport : public TestReport {
 public:
  RankReport(uint32_t rank, const std::string& host, int64_t start_ns = 0, int64_t wall_off_ns = 0,
             const std::string& uuid = "GPU-a")
      : TestReport(OriginOf(host, start_ns, wall_off_ns)) {
    AddStream(uuid);
    v1::Process process;
    process.set_pid(static_cast<int32_t>(100 + rank));
    process.set_rank(rank);
    writer().Put(process);
  }

  uint32_t AddTrack(v1::TrackKind kind) {
    v1::Track track;
    track.set_id(writer().NewTrackId());
    track.set_kind(kind);
    track.set_gpu(0);
    writer().Put(track);
    return track.id();
  }

  void AddServerTime(int64_t host_ns, int64_t server_ns, int64_t error_ns) {
    v1::ServerTime time;
    time.set_monotonic_ns(host_ns);
    time.set_server_ns(server_ns);
    time.set_error_ns(error_ns);
    time.set_clock("server");
    writer().Add(time);
  }

 private:
  static v1::Origin OriginOf(const std::string& host, int64_t start_ns, int64_t wall_off_ns) {
    v1::Origin origin;
    origin.set_host(host);
    origin.set_start_ns(start_ns);
    origin.set_start_unix_ns(kMergeUnixNs + wall_off_ns);
    return origin;
  }
};

class MergeTest : public testing::Test {
 protected:
  static MergePart PartAt(const std::string& path) {
    return {.file = Must(File::Open(path, O_RDONLY)), .source = BaseName(path)};
  }

  std::vector<MergePart> FinishParts() {
    std::vector<MergePart> parts;
    for (RankReport& report : ranks_) {
      report.Finish();
      parts.push_back(PartAt(report.path()));
    }
    return parts;
  }

  Trace Merge(const std::vector<MergePart>& parts, const MergeOptions& options = {}) {
    Must(MergeReports(parts, path_, options));
    return Must(LoadTrace(path_));
  }

  std::deque<RankReport> ranks_;
  Scratch scratch_;
  std::string path_ = scratch_.Path("merged.wlr");
};

void FillAtRandom(std::mt19937_64* random, int64_t start_ns, RankReport* report) {
  const auto below = [&](uint64_t end) { return (*random)() % end; };
  const auto name = [&] { return "name " + std::to_string(below(40)); };
  ReportWriter& writer = report->writer();
  const uint32_t calls = report->AddTrack(v1::TRACK_KIND_API);
  const uint32_t operators = report->AddTrack(v1::TRACK_KIND_OPERATOR);
  const uint32_t samples = report->AddTrack(v1::TRACK_KIND_SAMPLES);
  std::vector<uint32_t> stacks = {0};
  for (uint64_t id = 1; id <= 300; ++id) {
    v1::Frame frame;
    frame.set_name(writer.InternString(name()));
    frame.set_file(writer.InternString(name()));
    frame.set_module(writer.InternString(name()));
    stacks.push_back(writer.InternStack(stacks[below(stacks.size())], writer.InternFrame(frame)));
    v1::Label range;
    range.set_kind(v1::SLICE_KIND_RANGE);
    range.set_name(writer.InternString(name()));
    range.mutable_annotation()->set_domain(writer.InternString(name()));
    const auto add = [&](uint32_t track, uint32_t label, uint64_t link, uint64_t object) {
      writer.Add({start_ns + static_cast<int64_t>(below(kSecond)),
                  static_cast<int64_t>(below(kMillisecond)), link, (*random)(), object, track,
                  label});
    };
    const uint64_t link = below(3) << 32 | id;
    add(operators, report->Label(v1::SLICE_KIND_OPERATOR, name()), 0, id);
    add(calls, report->Label(v1::SLICE_KIND_API, name()), link, below(id + 1));
    add(0, report->Kernel(name()), below(5) == 0 ? 0 : link, below(9));
    add(samples, report->Label(v1::SLICE_KIND_SAMPLE, name()), 0, stacks[below(stacks.size())]);
    add(operators, writer.InternLabel(range), 0, 0);
  }
}

// Each slice in words, with every id followed to what it names.
void SpellOut(const Trace& trace, std::multiset<std::string>* lines) {
  std::multimap<uint64_t, const Slice*> operators;
  for (const Track& track : trace.tracks) {
    for (const Slice& slice : track.slices) {
      if (trace.KindOf(slice) == v1::SLICE_KIND_OPERATOR) operators.emplace(slice.object, &slice);
    }
  }
  for (const Track& track : trace.tracks) {
    for (const Slice& slice : track.slices) {
      std::string line =
          Format("rank {} track {} {} at {}+{} value {} correlation {}",
                 trace.processes[track.description.process()].rank(),
                 static_cast<int>(track.description.kind()), trace.FullNameOf(trace.LabelOf(slice)),
                 slice.start_ns - trace.origin.start_ns(), slice.duration_ns, slice.value,
                 slice.link & UINT32_MAX);
      if (const Slice* call = trace.links.CallOf(slice)) line += Format(" call {}", call->value);
      const v1::SliceKind kind = trace.KindOf(slice);
      if (kind == v1::SLICE_KIND_KERNEL) line += Format(" node {}", slice.object);
      for (auto [one, end] = operators.equal_range(kind == v1::SLICE_KIND_API ? slice.object : 0);
           one != end; ++one) {
        line += Format(" operator {}", one->second->value);
      }
      for (uint64_t id = HasStack(kind) ? slice.object : 0; id != 0; id = trace.stacks[id].caller) {
        const v1::Frame& frame = trace.frames[trace.stacks[id].frame];
        line += Format(" in {} {} {}", trace.strings[frame.name()], trace.strings[frame.file()],
                       trace.strings[frame.module()]);
      }
      lines->insert(line);
    }
  }
}

TEST_F(MergeTest, KeepsEverySliceLinkOperatorAndStack) {
  for (uint64_t seed = 1; seed <= 5; ++seed) {
    std::mt19937_64 random(seed);
    ranks_.clear();
    for (uint32_t rank = 0; rank < 4; ++rank) {
      const auto start_ns = static_cast<int64_t>(random() % (1000 * kSecond));
      FillAtRandom(&random, start_ns,
                   &ranks_.emplace_back(3 - rank, Format("h{}", rank), start_ns));
    }
    std::vector<MergePart> parts = FinishParts();
    std::multiset<std::string> wanted;
    for (const RankReport& report : ranks_) SpellOut(Must(LoadTrace(report.path())), &wanted);
    ASSERT_EQ(wanted.size(), 4U * 1500);
    if (seed % 2 == 0) {
      std::vector<MergePart> pair;
      for (; pair.size() < 2; parts.pop_back()) pair.push_back(std::move(parts.back()));
      Must(MergeReports(pair, scratch_.Path("pair.wlr")));
      parts.push_back(PartAt(scratch_.Path("pair.wlr")));
    }
    const Trace merged = Merge(parts);
    std::multiset<std::string> found;
    SpellOut(merged, &found);
    EXPECT_TRUE(found == wanted) << "seed " << seed;
    EXPECT_EQ(merged.origin.parts_size(), 4);
    EXPECT_EQ(merged.gpus.size(), 4U) << "one UUID on four hosts is four GPUs";
  }
}

TEST_F(MergeTest, KeepsCountersUnderTheirNewIds) {
  for (uint32_t rank = 0; rank < 2; ++rank) {
    RankReport& report = ranks_.emplace_back(rank, "h", 0, 0, Format("GPU-{}", rank));
    v1::Measurement measurement;
    measurement.set_label(report.Kernel(Format("kernel {}", rank)));
    measurement.set_gpu(0);
    measurement.add_metrics(report.writer().InternString(Format("metric {}", rank)));
    measurement.add_values(rank);
    report.writer().Add(measurement);
    v1::ThreadCount count;
    count.set_name(report.writer().InternString(Format("count {}", rank)));
    report.writer().Add(count);
  }
  const Trace merged = Merge(FinishParts());
  const v1::Measurement& measurement = merged.measurements.at(1);
  EXPECT_EQ(merged.NameOf(merged.labels[measurement.label()]), "kernel 1");
  EXPECT_EQ(merged.strings[measurement.metrics(0)], "metric 1");
  EXPECT_EQ(merged.gpus[measurement.gpu()].uuid(), "GPU-1");
  EXPECT_EQ(merged.processes[measurement.process()].rank(), 1U);
  EXPECT_EQ(merged.strings[merged.thread_counts.at(1).name()], "count 1");
  EXPECT_EQ(merged.thread_counts.at(1).process(), measurement.process());
}

TEST_F(MergeTest, RanksThatShareAGpuShareItsReadings) {
  for (uint32_t rank = 0; rank < 2; ++rank) {
    RankReport& report = ranks_.emplace_back(rank, "h");
    const uint32_t track = report.AddTrack(v1::TRACK_KIND_GPU_METRIC);
    const uint32_t label = report.Label(v1::SLICE_KIND_READING, "SM activity");
    for (int64_t at = int64_t{20} * rank; at < 40 + int64_t{20} * rank; at += 10) {
      report.Add(track, label, at, at + 10, PackReading(rank));
    }
  }
  const Trace merged = Merge(FinishParts());
  ASSERT_EQ(merged.gpus.size(), 1U);
  ASSERT_EQ(merged.tracks.size(), 3U);
  std::vector<double> readings;
  for (const Slice& slice : merged.tracks[1].slices) readings.push_back(ReadingOf(slice));
  EXPECT_EQ(readings, (std::vector<double>{0, 0, 0, 0, 1, 1}));
}

TEST_F(MergeTest, FollowsDriftingClocksThroughTheServer) {
  // The second host gains a millisecond a second, and its wall clock is 3 s off.
  const auto on_host = [](int host, int64_t ns) {
    return 50 * kSecond * host + ns + host * ns / 1000;
  };
  for (int host = 0; host < 2; ++host) {
    RankReport& report =
        ranks_.emplace_back(host, Format("h{}", host), on_host(host, 0), 3 * kSecond * host);
    for (const int64_t ns : {int64_t{0}, 4 * kSecond, 10 * kSecond}) {
      report.AddServerTime(on_host(host, ns), 777 * kSecond + ns, (host + 1) * kMicrosecond);
    }
    report.Add(0, report.Kernel("k"), on_host(host, 7 * kSecond), on_host(host, 8 * kSecond));
  }
  const Trace merged = Merge(FinishParts());
  EXPECT_EQ(WindowOf(merged.tracks[1].slices.at(0)), WindowOf(merged.tracks[0].slices.at(0)));
  EXPECT_EQ(merged.origin.parts(1).alignment(), v1::ALIGNMENT_SERVER);
  EXPECT_EQ(merged.origin.parts(1).error_ns(), 3 * kMicrosecond);
  EXPECT_EQ(merged.notes, Texts());
}

TEST_F(MergeTest, CollectivesCorrectOnlyAWallClockThatIsVisiblyOff) {
  const std::array<int64_t, 3> wall_off_ns = {0, 100 * kMicrosecond, -2 * kSecond};
  for (uint32_t rank = 0; rank < 3; ++rank) {
    RankReport& report = ranks_.emplace_back(rank, Format("h{}", rank), 0, wall_off_ns[rank]);
    const uint32_t label = report.Kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL");
    for (int64_t step = 1; step <= 12; ++step) {
      const int64_t end_ns = (20 * step + step * step) * kMillisecond;
      report.Add(0, label, end_ns - (rank + 1) * kMillisecond, end_ns);
    }
  }
  const Trace merged = Merge(FinishParts());
  const auto lag_ns = [&](int rank) {
    return merged.tracks[rank].slices.back().end_ns() - merged.tracks[0].slices.back().end_ns();
  };
  EXPECT_EQ(merged.origin.parts(1).alignment(), v1::ALIGNMENT_WALL_CLOCK);
  EXPECT_FALSE(merged.origin.parts(1).has_error_ns());
  EXPECT_EQ(lag_ns(1), 100 * kMicrosecond);
  EXPECT_EQ(merged.origin.parts(2).alignment(), v1::ALIGNMENT_COLLECTIVES);
  EXPECT_EQ(lag_ns(2), 0);
}

TEST_F(MergeTest, APartThatBeganBeforeTheKeptClockDidLosesNothing) {
  ranks_.emplace_back(0, "a").Add(0, ranks_[0].Kernel("k"), 0, 5);
  ranks_.emplace_back(1, "b", 0, -1500 * kMillisecond).Add(0, ranks_[1].Kernel("k"), 0, 5);
  const Trace merged = Merge(FinishParts());
  EXPECT_EQ(merged.tracks[1].slices.at(0).start_ns, merged.origin.start_ns());
  EXPECT_EQ(merged.tracks[0].slices.at(0).start_ns - merged.origin.start_ns(), 1500 * kMillisecond);
  EXPECT_EQ(merged.origin.start_unix_ns(), kMergeUnixNs - 1500 * kMillisecond);
}

TEST_F(MergeTest, SaysWhatIsMissingAndEachNoteOnce) {
  for (uint32_t rank = 0; rank < 3; ++rank) {
    ReportWriter& writer = ranks_.emplace_back(rank, "a").writer();
    writer.AddNote("Of all.");
    if (rank > 0) writer.AddNote("Of some.");
    writer.AddLoss("a full buffer", rank);
  }
  std::vector<MergePart> parts = FinishParts();
  parts.push_back({.host = "b", .failure = "it went offline"});
  parts.push_back(PartAt(scratch_.Write("junk", "no report at all")));
  EXPECT_TRUE(Fails(MergeReports(parts, path_), Code::kInvalidArgument, "junk: not a Warpline"));
  EXPECT_FALSE(Exists(path_));

  const Trace merged = Merge(parts, {.skip_unreadable = true});
  EXPECT_EQ(
      merged.notes,
      (Texts{"The report is partial. It lacks b: it went offline.",
             "The report is partial. It lacks junk: not a Warpline report (.wlr).",
             "The lost events are of ranks 1, 2 on a.", "Of all.", "Of some. (ranks 1, 2 on a)"}));
  EXPECT_EQ(merged.losses.at("a full buffer"), 3U);
  EXPECT_TRUE(merged.ending->truncated());
}

TEST_F(MergeTest, RefusesIdsThatLeadNowhereAndTooManyParts) {
  ranks_.emplace_back(0, "a").Add(0, 7, 0, 1);
  EXPECT_TRUE(Fails(MergeReports(FinishParts(), path_), Code::kDataLoss, "no label"));
  ranks_.clear();
  ranks_.emplace_back(0, "a").writer().Add({.link = UINT64_MAX, .label = ranks_[0].Kernel("k")});
  EXPECT_TRUE(Fails(MergeReports(FinishParts(), path_), Code::kInvalidArgument, "links"));
  EXPECT_TRUE(Fails(MergeReports(std::vector<MergePart>(kMaxMergeParts + 1), path_),
                    Code::kInvalidArgument, "at most 1024"));
}

}  // namespace
}  // namespace warpline::server
