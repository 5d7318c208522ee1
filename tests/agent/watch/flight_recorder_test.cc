#include "agent/watch/flight_recorder.h"

#include "agent/watch/excerpt.h"
#include "agent/watch/trigger_gate.h"
#include "common/report/writer.h"
#include "server/analysis/diagnosis/diagnose.h"
#include "server/trace/load.h"
#include "tests/support/unit.h"

namespace warpline::agent {
namespace {

class FlightRecorderTest : public testing::Test {
 protected:
  static constexpr uint64_t kBytes = 1 << 20;

  uint32_t NewTrack(v1::TrackKind kind, uint32_t thread) {
    writer_.Put(v1::Process());
    v1::Track track;
    track.set_id(writer_.NewTrackId());
    track.set_kind(kind);
    track.set_thread(thread);
    writer_.Put(track);
    return track.id();
  }

  uint32_t Label(v1::SliceKind kind, const std::string& name) {
    v1::Label label;
    label.set_kind(kind);
    label.set_name(writer_.InternBriefString(name));
    return writer_.InternBriefLabel(label);
  }

  server::Trace Cut(int64_t start_ns, int64_t end_ns) {
    Must(writer_.Flush());
    Excerpt excerpt = {flight_.Snapshot()};
    excerpt.origin.set_start_ns(start_ns);
    excerpt.ending.set_end_ns(end_ns);
    Must(WriteExcerpt(excerpt, scratch_.Path("cut.wlr")));
    return Must(server::LoadTrace(scratch_.Path("cut.wlr")));
  }

  // Records a fixture again, and returns what the rule "step over 20 ms" makes of it.
  TriggerGate Replay(const std::string& fixture) {
    const server::Trace trace = Must(server::LoadTrace(FixturePath(fixture)));
    for (const v1::Process& process : trace.processes) writer_.Put(process);
    for (const v1::Gpu& gpu : trace.gpus) writer_.Put(gpu);
    for (const server::Track& track : trace.tracks) {
      writer_.Put(track.description);
      for (Slice slice : track.slices) {
        v1::Label label = trace.LabelOf(slice);
        label.set_name(writer_.InternBriefString(trace.NameOf(slice)));
        slice.label = writer_.InternBriefLabel(label);
        writer_.Add(slice);
      }
    }
    v1::WatchRule rule;
    rule.mutable_slow_range();
    rule.set_before_ns(20 * kMillisecond);
    rule.set_after_ns(10 * kMillisecond);
    SlowRangeCondition condition(20 * kMillisecond);
    std::vector<Episode> episodes;
    const std::vector<WatchedRange> steps = flight_.TakeWatched();
    EXPECT_EQ(steps.size(), 100);
    for (const WatchedRange& step : steps) condition.Add(step, false, &episodes);
    TriggerGate gate(rule);
    for (const Episode& episode : episodes) gate.Add(episode);
    return gate;
  }

  Scratch scratch_;
  FlightRecorder flight_{kBytes, "step"};
  ReportWriter writer_{&flight_};
};

TEST_F(FlightRecorderTest, CatchesRareStallAndItsReportNamesIt) {
  const TriggerGate gate = Replay("rare_stall.wlr");
  ASSERT_TRUE(gate.capture());
  EXPECT_EQ(gate.suppressed(), 3);
  const v1::Diagnosis diagnosis =
      Must(server::DiagnoseTrace(Cut(gate.capture()->start_ns, gate.capture()->end_ns)));
  ASSERT_FALSE(diagnosis.findings().empty());
  EXPECT_EQ(diagnosis.findings(0).id(), "intermittent_stall");
}

TEST_F(FlightRecorderTest, IsSilentOnNoSync) { EXPECT_FALSE(Replay("no_sync.wlr").capture()); }

TEST_F(FlightRecorderTest, EndlessNamesThreadsAndStacksStayWithinItsMemory) {
  constexpr uint32_t kSteps = 50'000;
  v1::Frame frame;
  frame.set_name(writer_.InternString("main"));
  for (uint32_t step = 0; step < kSteps; ++step) {
    frame.set_line(step % 1000);
    const uint32_t outer = writer_.InternStack(0, writer_.InternFrame(frame));
    frame.set_line(step / 1000);
    writer_.Add({.start_ns = step,
                 .object = writer_.InternStack(outer, writer_.InternFrame(frame)),
                 .track = NewTrack(v1::TRACK_KIND_SAMPLES, step),
                 .label = Label(v1::SLICE_KIND_SAMPLE, Format("step {}", step))});
    if (step % 50 != 0) continue;
    ASSERT_TRUE(flight_.Trim(MonotonicNs(), 0));
    ASSERT_LE(flight_.bytes(), kBytes);
  }
  EXPECT_GT(flight_.log().overflowed_ns, 0);
  EXPECT_LT(flight_.log().tracks.size(), kSteps / 10);

  const server::Trace trace = Cut(0, kSteps);
  EXPECT_TRUE(trace.losses.empty());
  ASSERT_GT(trace.tracks.size(), 500);
  uint32_t step = kSteps - trace.tracks.size();
  for (const server::Track& track : trace.tracks) {
    const Slice& slice = track.slices.at(0);
    const server::Stack& stack = trace.stacks[slice.object];
    ASSERT_EQ(trace.NameOf(slice), Format("step {}", step));
    ASSERT_EQ(track.description.thread(), step);
    ASSERT_EQ(trace.frames[stack.frame].line(), step / 1000);
    ASSERT_EQ(trace.frames[trace.stacks[stack.caller].frame].line(), step % 1000);
    ++step;
  }
}

TEST_F(FlightRecorderTest, WorkInTheWindowBringsItsEarlierLaunch) {
  const uint32_t calls = NewTrack(v1::TRACK_KIND_API, 1);
  const uint32_t stream = NewTrack(v1::TRACK_KIND_STREAM, 0);
  for (const int64_t i : {1, 2, 3, 4}) {
    const uint64_t link = i;
    writer_.Add({i * 10, 5, link, 0, 0, calls, Label(v1::SLICE_KIND_API, "launch")});
    writer_.Add({i * 100, 50, link, 0, 0, stream, Label(v1::SLICE_KIND_KERNEL, "work")});
  }
  const server::Trace trace = Cut(220, 320);
  EXPECT_EQ(trace.origin.start_ns(), 20);
  ASSERT_EQ(trace.tracks.size(), 2);
  for (const server::Track& track : trace.tracks) {
    ASSERT_EQ(track.slices.size(), 2);
    EXPECT_EQ(track.slices[0].link, 2);
    EXPECT_EQ(track.slices[1].link, 3);
    EXPECT_EQ(track.slices[0].duration_ns, track.slices[1].duration_ns);
  }
}

TEST_F(FlightRecorderTest, PagingKeepsItsRowsAndAMigrationItsLength) {
  const uint32_t moved = Label(v1::SLICE_KIND_MIGRATION, "Migration");
  writer_.Put(v1::Process());
  for (const v1::PagingRow row : {v1::PAGING_ROW_TO_GPU, v1::PAGING_ROW_TO_HOST}) {
    v1::Track track;
    track.set_id(writer_.NewTrackId());
    track.set_kind(v1::TRACK_KIND_PAGING);
    track.set_stream(row);
    writer_.Put(track);
    writer_.Add({10, 20, 0, 4096, 0x7000, track.id(), moved});
    writer_.Add({90, 20, 0, 8192, 0x8000, track.id(), moved});
  }
  const server::Trace trace = Cut(100, 200);
  ASSERT_EQ(trace.tracks.size(), 2);
  EXPECT_EQ(trace.tracks[1].description.stream(), v1::PAGING_ROW_TO_HOST);
  EXPECT_EQ(trace.tracks[1].slices, (std::vector<Slice>{{90, 20, 0, 8192, 0x8000, 1, 0}}));
}

}  // namespace
}  // namespace warpline::agent
